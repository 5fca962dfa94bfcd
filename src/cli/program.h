#pragma once

#include "base/text.h"
#include "cli/job.h"

namespace flowstone {

/// All of one invocation, from the words after the program's name. It never throws, and has flushed all that it wrote.
Exit run_program(std::string_view program, const Strings& words);

}  // namespace flowstone
