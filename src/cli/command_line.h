#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/text.h"
#include "jinja/value.h"

// From words and variables to the values of flags. Mistakes throw UsageError.
namespace flowstone {

/// Takes the command's name, of one word or two, out of the words. Flags may stand around each. "" if there is none.
std::string take_command(Strings& words, const Strings& command_names);

struct CommandLine {
  jinja::Value flags = jinja::Value::dict();  ///< The flags that were given, by Flag::key().
  Strings operands;
};

CommandLine parse_command_line(std::string_view command, std::span<const std::string> words);

/// Adds the flags that are not yet given and that `variables`, a dict of the environment, sets.
void add_environment_flags(jinja::Value& given, std::string_view command, const jinja::Value& variables);
/// Adds the flags that are not yet given and that the `flags:` of dbt_project.yml sets.
void add_project_flags(jinja::Value& given, std::string_view command, const jinja::Value& project_flags);
/// A new dict of each flag of the command that has a value. Throws an Error for a flag that is not supported.
jinja::Value with_defaults(const jinja::Value& given, std::string_view command);

}  // namespace flowstone
