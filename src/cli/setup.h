#pragma once

#include "cli/command_line.h"
#include "cli/commands.h"
#include "manifest/invocation.h"
#include "report/log.h"

namespace flowstone {

struct Setup {
  Invocation invocation;
  LogSettings log;
};

/// The settings of dbt_project.yml, or None if they cannot be read: reporting that is left to whoever needs them.
jinja::Value peek_at_project(const Invocation& invocation);

/// Settles every flag: from the command line, else the environment, else dbt_project.yml, else its default.
/// `typed` is the whole command line, for the record.
Setup make_setup(const Command& command, const CommandLine& line, const Strings& typed);

}  // namespace flowstone
