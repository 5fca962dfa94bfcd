#pragma once

#include <string>

#include "cli/commands.h"

// `command` is null for the program as a whole.
namespace flowstone {

std::string usage_line(const Command* command);
std::string help_text(const Command* command);

}  // namespace flowstone
