#include <algorithm>

#include "cli/commands.h"
#include "cli/flags.h"

// Each script is made from the tables of commands and flags.
namespace flowstone {
namespace {

constexpr std::string_view kShells = "bash zsh fish";

/// The command's name, and its alias if it has one.
Strings names_of(const Command& command) {
  Strings names = {std::string(command.name)};
  if (!command.alias.empty()) names.emplace_back(command.alias);
  return names;
}

/// The flags that all commands share if `command` is null, else the flags that it has besides.
std::vector<const Flag*> flags_of(const Command* command) {
  std::vector<const Flag*> flags;
  for (const Flag& flag : all_flags()) {
    const bool belongs =
        command == nullptr ? flag.commands.empty() : !flag.commands.empty() && flag.applies_to(command->which());
    if (belongs && flag.support == FlagSupport::kWorks) flags.push_back(&flag);
  }
  return flags;
}

/// The `--no-` form of a switch is offered only where it changes the default.
Strings offered_spellings(const Flag& flag) {
  Strings spellings = flag.spellings();
  if (flag.type == FlagType::kSwitch && !flag.fallback.empty()) spellings.push_back(fmt::format("--no-{}", flag.name));
  return spellings;
}

/// A word that may follow `before`, which is "" or the first word of a command.
struct Offer {
  std::string before;
  std::string word;
  std::string_view help;
};

std::vector<Offer> command_offers() {
  std::vector<Offer> offers;
  for (const Command& command : all_commands()) {
    const Strings words = words_of(command.name);
    const auto is_known = [&](const Offer& offer) { return offer.before.empty() && offer.word == words[0]; };
    if (std::ranges::none_of(offers, is_known)) offers.push_back({"", words[0], command.summary});
    if (words.size() > 1) offers.push_back({words[0], words[1], command.summary});
    if (words.size() == 1 && !command.alias.empty())
      offers.push_back({"", std::string(command.alias), command.summary});
  }
  for (const std::string& shell : words_of(kShells)) offers.push_back({"completions", shell, "A shell"});
  return offers;
}

/// What differs between the scripts of bash and zsh, which share their `case` statements.
struct Shell {
  std::string_view start;
  std::string_view end;
  bool describes;
};

// Each script sets `typed` to the words before the cursor, `last` to the last of those, and `now` to the word at the
// cursor. The shared part fills `offers`, and leaves it empty where a file's name fits.
constexpr Shell kBash{R"(_flowstone() {
  local typed=("${COMP_WORDS[@]:1:COMP_CWORD-1}") now=${COMP_WORDS[COMP_CWORD]} last=${COMP_WORDS[COMP_CWORD-1]}
)",
                      R"(  mapfile -t COMPREPLY < <(compgen -W "${offers[*]}" -- "$now")
}
complete -o default -F _flowstone flowstone)",
                      false};
constexpr Shell kZsh{R"(#compdef flowstone
_flowstone() {
  local typed=("${(@)words[2,CURRENT-1]}") now=${words[CURRENT]} last=${words[CURRENT-1]}
)",
                     R"(  if (( $#offers )); then _describe flowstone offers; else _files; fi
}
if [[ $funcstack[1] == _flowstone ]]; then _flowstone; else compdef _flowstone flowstone; fi)",
                     true};

std::string shell_word(std::string_view text) { return "'" + replace_all(text, "'", "'\\''") + "'"; }

std::string item(const Shell& shell, std::string_view word, std::string_view help) {
  return " " + (shell.describes ? shell_word(fmt::format("{}:{}", word, help)) : std::string(word));
}

/// The branches of a `case` on "command:last word": values, and then the flags themselves.
std::pair<std::string, std::string> flag_branches(const Shell& shell, const Command* command) {
  const Strings names = command == nullptr ? Strings{""} : names_of(*command);
  const auto patterns = [&](const Strings& lasts) {
    Strings all;
    for (const std::string& name : names) {
      for (const std::string& last : lasts)
        all.push_back(fmt::format("{}:{}", name.empty() ? "*" : shell_word(name), last));
    }
    return join(all, "|");
  };
  std::string values;
  std::string items;
  for (const Flag* flag : flags_of(command)) {
    for (const std::string& spelling : offered_spellings(*flag)) items += item(shell, spelling, flag->help);
    if (flag->type == FlagType::kSwitch) continue;
    values += fmt::format("    {}) offers=({}) ;;\n", patterns(flag->spellings()), flag->choices);
  }
  return {values, items.empty() ? "" : fmt::format("    {}) offers+=({} ) ;;\n", patterns({"-*"}), items)};
}

std::string posix_script(const Shell& shell) {
  Strings known;
  std::string next_words;
  for (const Offer& offer : command_offers()) {
    known.push_back(shell_word(trim(offer.before + " " + offer.word)));
    next_words += fmt::format("  [[ $command == {} ]] && offers+=({} )\n", shell_word(offer.before),
                              item(shell, offer.word, offer.help));
  }
  std::string values;
  std::string flags;
  for (const Command& command : all_commands()) {
    const auto [own_values, own_flags] = flag_branches(shell, &command);
    values += own_values;
    flags += own_flags;
    if (contains(command.alias, " ")) known.push_back(shell_word(command.alias));
  }
  const auto [common_values, common_flags] = flag_branches(shell, nullptr);
  return fmt::format(R"({}  local word command= offers=()
  for word in "${{typed[@]}}"; do
    case "${{command:+$command }}$word" in {}) command="${{command:+$command }}$word" ;; esac
  done
{}  case "$command:$now" in
{}  esac
  case "$command:$now" in
{}  esac
  case "$command:$last" in
{}  esac
{})",
                     shell.start, join(known, "|"), next_words, flags, common_flags, values + common_values, shell.end);
}

std::string fish_quoted(std::string_view text) {
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string fish_flags(const Command* command) {
  std::string start = "complete -c flowstone";
  if (command != nullptr) {
    Strings lasts;
    for (const std::string& name : names_of(*command)) lasts.push_back(words_of(name).back());
    start += fmt::format(" -n '__fish_seen_subcommand_from {}'", join(lasts, " "));
  }
  std::string lines;
  for (const Flag* flag : flags_of(command)) {
    lines += start;
    for (const std::string& spelling : offered_spellings(*flag)) {
      lines += spelling.starts_with("--") ? " -l " + spelling.substr(2) : " -s " + spelling.substr(1);
    }
    if (flag->type != FlagType::kSwitch)
      lines += flag->choices.empty() ? " -rF" : fmt::format(" -xa '{}'", flag->choices);
    lines += fmt::format(" -d {}\n", fish_quoted(flag->help));
  }
  return lines;
}

std::string fish_script() {
  std::string script = "complete -c flowstone -f\n";
  for (const Offer& offer : command_offers()) {
    const std::string when =
        offer.before.empty() ? "__fish_use_subcommand" : "test (commandline -opc)[-1] = " + offer.before;
    script += fmt::format("complete -c flowstone -n '{}' -a {} -d {}\n", when, offer.word, fish_quoted(offer.help));
  }
  for (const Command& command : all_commands()) script += fish_flags(&command);
  return script + std::string(trim(fish_flags(nullptr)));
}

}  // namespace

Exit completions_command(const Job& job) {
  if (std::ranges::count(words_of(kShells), job.operand) == 0) {
    throw runtime_error("There are no completions for the shell '{}'.", job.operand)
        .hint(fmt::format("Name one of: {}.", join(words_of(kShells), ", ")));
  }
  job.log.answer_verbatim((job.operand == "fish" ? fish_script() : posix_script(job.operand == "zsh" ? kZsh : kBash)) +
                          "\n");
  return Exit::kSuccess;
}

}  // namespace flowstone
