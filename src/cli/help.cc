#include "cli/help.h"

#include <fmt/core.h>

#include <array>

#include "base/version.h"
#include "cli/flags.h"
#include "engine/versions.h"

namespace flowstone {
namespace {

constexpr std::size_t kNameWidth = 30;
constexpr std::size_t kPageWidth = 100;
constexpr std::size_t kExampleWidth = 52;

constexpr std::string_view kIntroduction = R"(Runs dbt projects on DuckDB and ClickHouse.

Examples:
  flowstone init shop && cd shop && flowstone build      # Start a project, and build it
  flowstone docs generate && flowstone docs serve        # See it in a browser
  flowstone build --help                                 # One command's examples and options
)";

/// Two columns, the second one wrapped.
std::string row(std::string_view name, std::string_view text) {
  std::string out = fmt::format("  {:<{}}", name, kNameWidth);
  std::size_t column = name.size() > kNameWidth ? kPageWidth : out.size();
  for (const std::string& word : words_of(text)) {
    if (column + word.size() >= kPageWidth) {
      column = kNameWidth + 2;
      out += "\n" + std::string(column, ' ');
    }
    out += " " + word;
    column += word.size() + 1;
  }
  return out + "\n";
}

std::string flag_row(const Flag& flag) {
  static constexpr std::array kValueNames = {"", " TEXT", " N", " WORD...", " YAML"};
  const bool on_by_default = flag.type == FlagType::kSwitch && !flag.fallback.empty();
  const std::string name = on_by_default ? fmt::format("--[no-]{}", flag.name) : join(flag.spellings(), ", ");
  std::string text(flag.help);
  if (!flag.choices.empty()) text += fmt::format(" One of: {}.", join(words_of(flag.choices), ", "));
  if (!flag.fallback.empty()) text += fmt::format(" Default: {}.", flag.fallback);
  if (!flag.variables().empty()) text += fmt::format(" [{}]", flag.variables().back());
  return row(name + kValueNames[static_cast<std::size_t>(flag.type)], text);
}

std::string flag_rows(std::string_view title, std::string_view command) {
  std::string rows;
  for (const Flag& flag : all_flags()) {
    const bool belongs = flag.commands.empty() == command.empty() && flag.applies_to(command);
    if (belongs && flag.support == FlagSupport::kWorks) rows += flag_row(flag);
  }
  return rows.empty() ? "" : fmt::format("\n{}:\n{}", title, rows);
}

std::string command_rows() {
  std::string rows = "\nCommands:\n";
  for (const Command& command : all_commands()) {
    const bool short_alias = !command.alias.empty() && !contains(command.alias, " ");
    rows += row(short_alias ? fmt::format("{}, {}", command.name, command.alias) : std::string(command.name),
                command.summary);
  }
  return rows;
}

std::string example_rows(const Command& command) {
  std::string rows = "\nExamples:\n";
  for (const std::string& example : split(command.examples, '\n')) {
    const std::size_t mark = example.find(" # ");
    const std::string typed = fmt::format("flowstone {} {}", command.name, example.substr(0, mark));
    rows += fmt::format("  {:<{}} {}\n", typed, kExampleWidth, example.substr(mark));
  }
  return rows;
}

}  // namespace

std::string version_text(std::string_view program) {
  if (program.substr(program.rfind('/') + 1) != "dbt") {
    return fmt::format("flowstone {} (follows dbt Core {})\n{}\n", flowstone_version(), kDbtVersion,
                       join(engine_versions(), "\n"));
  }
  return fmt::format(
      "Core:\n  - installed: {0}\n  - flowstone: {1}\n\nPlugins:\n  - clickhouse: {1}\n  - duckdb:     {1}\n",
      kDbtVersion, flowstone_version());
}

std::string usage_line(const Command* command) {
  if (command == nullptr) return "Usage: flowstone COMMAND [OPTIONS]";
  return std::string(trim(fmt::format("Usage: flowstone {} [OPTIONS] {}", command->name, command->operand)));
}

std::string help_text(const Command* command) {
  const std::string common = flag_rows("Options of every command", "");
  if (command == nullptr)
    return fmt::format("{}\n\n{}{}{}", usage_line(command), kIntroduction, command_rows(), common);
  return fmt::format("{}\n\n{}\n{}{}{}", usage_line(command), command->summary, example_rows(*command),
                     flag_rows("Options", command->which()), common);
}

}  // namespace flowstone
