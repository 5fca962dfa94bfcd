#include "cli/command_line.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/error.h"
#include "cli/flags.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Value;

constexpr std::string_view kAnyCommand = "*";

bool is_flag(std::string_view word) { return word.size() > 1 && word.front() == '-'; }

std::string negation(const Flag& flag) { return fmt::format("--no-{}", flag.name); }

const Flag* find_flag(std::string_view spelling, std::string_view command) {
  for (const Flag& flag : all_flags()) {
    if (command != kAnyCommand && !flag.applies_to(command)) continue;
    if (std::ranges::count(flag.spellings(), spelling) > 0) return &flag;
    if (flag.type == FlagType::kSwitch && spelling == negation(flag)) return &flag;
  }
  return nullptr;
}

[[noreturn]] void refuse_spelling(std::string_view spelling, std::string_view command) {
  if (const Flag* other = find_flag(spelling, kAnyCommand)) {
    throw UsageError(
        fmt::format("No such option: {}. It belongs to: {}.", spelling, join(words_of(other->commands), ", ")));
  }
  Strings known;
  for (const Flag& flag : all_flags()) {
    if (!flag.applies_to(command)) continue;
    known.push_back(flag.spellings().front());
    if (flag.type == FlagType::kSwitch) known.push_back(negation(flag));
  }
  throw UsageError(std::string(trim(fmt::format("No such option: {}. {}", spelling, suggest(spelling, known)))));
}

class WordReader {
 public:
  WordReader(std::string_view command, std::span<const std::string> words) : command_(command), words_(words) {}

  CommandLine parse() {
    while (next_ < words_.size()) {
      const std::string& word = words_[next_++];
      if (word == "--") break;
      if (!is_flag(word)) {
        line_.operands.push_back(word);
      } else if (word.starts_with("--")) {
        read_long(word);
      } else {
        read_short(word);
      }
    }
    line_.operands.insert(line_.operands.end(), words_.begin() + next_, words_.end());
    return std::move(line_);
  }

 private:
  const Flag& flag_spelt(std::string_view spelling) const {
    const Flag* flag = find_flag(spelling, command_);
    if (flag == nullptr) refuse_spelling(spelling, command_);
    return *flag;
  }

  void read_long(std::string_view word) {
    const std::size_t equals = word.find('=');
    const std::string_view spelling = word.substr(0, equals);
    const Flag& flag = flag_spelt(spelling);
    if (flag.type != FlagType::kSwitch) {
      return read_value(flag, spelling, equals < word.size() ? std::optional(word.substr(equals + 1)) : std::nullopt);
    }
    if (equals < word.size()) throw UsageError(fmt::format("Option '{}' does not take a value.", spelling));
    line_.flags.as_dict().set(flag.key(), spelling != negation(flag));
  }

  /// `-xf` is two switches, and `-tprod` a flag with its value.
  void read_short(std::string_view word) {
    for (std::size_t i = 1; i < word.size(); ++i) {
      const std::string spelling = {'-', word[i]};
      const Flag& flag = flag_spelt(spelling);
      if (flag.type != FlagType::kSwitch) {
        return read_value(flag, spelling, i + 1 < word.size() ? std::optional(word.substr(i + 1)) : std::nullopt);
      }
      line_.flags.as_dict().set(flag.key(), true);
    }
  }

  void read_value(const Flag& flag, std::string_view spelling, std::optional<std::string_view> attached) {
    if (!attached && next_ == words_.size())
      throw UsageError(fmt::format("Option '{}' requires an argument.", spelling));
    std::string text(attached ? *attached : words_[next_++]);
    const Value earlier = line_.flags[flag.key()];
    while (flag.type == FlagType::kWords && next_ < words_.size() && !is_flag(words_[next_])) {
      text += " " + words_[next_++];
    }
    Value value = flag.parse(text, spelling);
    if (earlier.is_list()) {
      std::ranges::copy(value.as_list(), std::back_inserter(earlier.as_list()));
    } else {
      line_.flags.as_dict().set(flag.key(), std::move(value));
    }
  }

  std::string_view command_;
  std::span<const std::string> words_;
  std::size_t next_ = 0;
  CommandLine line_;
};

void check_exclusive(const Value& given) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kPairs = {{
      {"select", "inline_direct"},
      {"inline", "inline_direct"},
      {"warn_error", "warn_error_options"},
      {"select", "inline"},
      {"selector", "inline"},
      {"select", "models"},
      {"resource_types", "models"},
  }};
  for (const auto& [first, second] : kPairs) {
    if (given[first].truthy() && given[second].truthy()) {
      throw UsageError(fmt::format("{}: not allowed with argument {}; they are mutually exclusive.", second, first));
    }
  }
}

/// Variables that still work under the names that they had before.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kOlderVariables = {
    {{"--defer", "DBT_DEFER_TO_STATE"},
     {"--favor-state", "DBT_FAVOR_STATE_MODE"},
     {"--state", "DBT_ARTIFACT_STATE_PATH"}}};

void check_event_times(const Value& given) {
  if (given["event_time_start"].truthy() == given["event_time_end"].truthy()) return;
  const bool has_start = given["event_time_start"].truthy();
  throw UsageError(fmt::format("The flag `--event-time-{}` was specified, but `--event-time-{}` was not. Give both.",
                               has_start ? "start" : "end", has_start ? "end" : "start"));
}

[[noreturn]] void refuse_missing(const Flag& flag) {
  const bool negated = flag.default_value().truthy();
  Error error = runtime_error("{} is not supported.", negated ? negation(flag) : flag.spellings().front());
  if (flag.reach != FlagReach::kCommandLine) {
    error.next_step = fmt::format("Leave it out, and unset {}.", join(flag.variables(), " and "));
  }
  throw Error(error);
}

/// Takes out the first word that is neither a flag nor a flag's value. One of `names` ends a list of values.
std::string take_word(Strings& words, const Strings& names) {
  bool in_list = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (is_flag(words[i])) {
      const std::size_t equals = words[i].find('=');
      const Flag* flag = find_flag(words[i].substr(0, equals), kAnyCommand);
      in_list = flag != nullptr && flag->type == FlagType::kWords;
      if (flag != nullptr && flag->type != FlagType::kSwitch && equals == std::string::npos) ++i;
    } else if (!in_list || std::ranges::count(names, words[i]) > 0) {
      std::string name = std::move(words[i]);
      words.erase(words.begin() + static_cast<std::ptrdiff_t>(i));
      return name;
    }
  }
  return "";
}

}  // namespace

std::string take_command(Strings& words, const Strings& command_names) {
  Strings firsts;
  for (const std::string& name : command_names) firsts.push_back(words_of(name).front());
  std::string first = take_word(words, firsts);
  Strings seconds;
  for (const std::string& name : command_names) {
    if (name.starts_with(first + " ")) seconds.push_back(words_of(name).back());
  }
  if (seconds.empty()) return first;
  const std::string second = take_word(words, seconds);
  return second.empty() ? "" : fmt::format("{} {}", first, second);
}

CommandLine parse_command_line(std::string_view command, std::span<const std::string> words) {
  return WordReader(command, words).parse();
}

void add_environment_flags(Value& given, std::string_view command, const Value& variables) {
  const auto is_set = [&](std::string_view name) { return variables[name].truthy(); };
  for (const Flag& flag : all_flags()) {
    if (!flag.applies_to(command) || !given[flag.key()].is_absent()) continue;
    const Strings names = flag.variables();
    if (const auto name = std::ranges::find_if(names, is_set); name != names.end()) {
      given.as_dict().set(flag.key(), flag.parse(variables[*name].as_string(), *name));
    }
  }
  for (const auto& [spelling, name] : kOlderVariables) {
    const Flag& flag = *find_flag(spelling, kAnyCommand);
    if (!is_set(name) || !given[flag.key()].is_absent()) continue;
    given.as_dict().set(flag.key(), flag.parse(variables[name].as_string(), name));
  }
  // The older name of DBT_PRINT, which means the opposite.
  if (given["print"].is_absent() && is_set("DBT_NO_PRINT")) {
    given.as_dict().set("print", !Flag{}.parse(variables["DBT_NO_PRINT"].as_string(), "DBT_NO_PRINT").truthy());
  }
  check_exclusive(given);
  check_event_times(given);
}

void add_project_flags(Value& given, std::string_view command, const Value& project_flags) {
  for (const Flag& flag : all_flags()) {
    const std::string key = flag.key();
    const Value& value = project_flags[key];
    if (flag.reach != FlagReach::kProject || !flag.applies_to(command)) continue;
    if (value.is_nothing() || !given[key].is_absent()) continue;
    const std::string text = value.is_dict() ? jinja::to_json(value, {.lenient = true}) : jinja::to_string(value);
    given.as_dict().set(key, flag.parse(text, fmt::format("flags: {} in dbt_project.yml", key)));
  }
}

Value with_defaults(const Value& given, std::string_view command) {
  // Templates test these under any command.
  Value args = Value::dict({{"full_refresh", false}, {"store_failures", false}, {"empty", false}});
  for (const Flag& flag : all_flags()) {
    if (!flag.applies_to(command) || flag.name == "help" || flag.name == "version") continue;
    const Value fallback = flag.default_value();
    const Value& value = given[flag.key()].is_absent() ? fallback : given[flag.key()];
    if (flag.support == FlagSupport::kMissing && !jinja::equal(value, fallback)) refuse_missing(flag);
    if (!value.is_none()) args.as_dict().set(flag.key(), value);
  }
  for (const std::string key : {"log_level", "log_format"}) {
    if (!given[key].is_absent() && given[key + "_file"].is_absent()) args.as_dict().set(key + "_file", given[key]);
  }
  return args;
}

}  // namespace flowstone
