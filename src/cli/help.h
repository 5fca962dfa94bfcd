#pragma once

#include <string>

#include "cli/commands.h"

// `command` is null for the program as a whole.
namespace flowstone {

std::string usage_line(const Command* command);
std::string help_text(const Command* command);

/// `program` is the path by which it was started. Under the name `dbt`, the answer has the form that dbt gives it.
std::string version_text(std::string_view program);

}  // namespace flowstone
