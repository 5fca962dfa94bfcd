#include "cli/program.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <system_error>

#include "base/secrets.h"
#include "base/version.h"
#include "cli/flags.h"
#include "cli/help.h"
#include "cli/setup.h"
#include "project/project.h"
#include "report/summary.h"
#include "run/ticker.h"

namespace flowstone {
namespace {

/// The longest that a line waits in the log's buffer, so that `tail -f` shows a statement while it runs.
constexpr int kFlushMilliseconds = 100;

/// The commands whose lines are what the user came for, though they are written as news.
constexpr std::array<std::string_view, 4> kReports = {"check", "verify", "debug", "run-operation"};

void complain(std::string_view text) { std::fputs(scrub_secrets(text).c_str(), stderr); }

/// Whether the command's answer was lost, which it then says on standard error. Lost news of progress fails nothing.
bool loses_answer(Log& log, std::string_view command) {
  log.flush();
  if (log.write_failure() == 0 || (!log.has_answered() && std::ranges::count(kReports, command) == 0)) return false;
  complain(fmt::format("Cannot write to standard output: {}.\n", std::generic_category().message(log.write_failure())));
  return true;
}

/// Runs `body`, and reports what it throws.
Exit guarded(Log& log, const std::function<Exit()>& body) {
  try {
    return body();
  } catch (const Error& error) {
    report_fatal(log, error);
  } catch (const std::exception& error) {
    report_fatal(log, internal_error("{}", error.what()).hint("This is a bug in Flowstone."));
  } catch (...) {
    report_fatal(log, internal_error("An exception of an unknown type.").hint("This is a bug in Flowstone."));
  }
  return Exit::kFatal;
}

/// Null if the words name none.
const Command* take_named_command(Strings& words) {
  Strings names;
  for (const Command& command : all_commands()) {
    names.emplace_back(command.name);
    if (!command.alias.empty()) names.emplace_back(command.alias);
  }
  const std::string name = take_command(words, names);
  if (name.empty()) return nullptr;
  for (const Command& command : all_commands()) {
    if (command.name == name || command.alias == name) return &command;
  }
  throw UsageError(std::string(trim(fmt::format("No such command '{}'. {}", name, suggest(name, names)))));
}

void check_operands(const Command& command, const Strings& operands) {
  const std::size_t wanted = command.operand.empty() ? 0 : 1;
  if (operands.size() < wanted && !command.operand.starts_with('['))
    throw UsageError(fmt::format("Missing argument '{}'.", command.operand));
  if (operands.size() > wanted) throw UsageError(fmt::format("Got unexpected extra argument ({}).", operands[wanted]));
}

Exit carry_out(const Command& command, const CommandLine& line, const Strings& typed) {
  const Setup setup = make_setup(command, line, typed);
  check_operands(command, line.operands);
  Log log(setup.log);
  const Ticker flusher(kFlushMilliseconds, [&log] { log.flush(); });
  const Job job{setup.invocation, log, line.operands.empty() ? "" : line.operands.front(), line.flags};
  log.emit({"MainReportVersion", Level::kInfo,
            fmt::format("Running with flowstone={} (dbt={})", flowstone_version(), kDbtVersion), nullptr,
            Value::dict({{"version", fmt::format("={}", kDbtVersion)}, {"log_version", 3}})});

  Exit exit = guarded(log, [&] { return command.run(job); });
  if (loses_answer(log, command.name)) exit = Exit::kFatal;
  const double seconds = seconds_since(setup.invocation.started_at);
  const std::string name = fmt::format("flowstone {}", command.name);
  log.emit({"CommandCompleted", Level::kDebug,
            fmt::format("Command `{}` {} after {:.2f} seconds", name, exit == Exit::kSuccess ? "succeeded" : "failed",
                        seconds),
            nullptr, Value::dict({{"command", name}, {"success", exit == Exit::kSuccess}, {"elapsed", seconds}})});
  log.flush();
  return exit;
}

Exit interpret(Log& early, std::string_view program, const Strings& typed) {
  const Command* command = nullptr;
  try {
    Strings words = typed;
    command = take_named_command(words);
    const CommandLine line = parse_command_line(command == nullptr ? "" : command->which(), words);
    if (line.flags["version"].truthy()) {
      early.answer_verbatim(version_text(program));
    } else if (line.flags["help"].truthy() || typed.empty()) {
      early.answer_verbatim(help_text(command));
    } else if (command == nullptr) {
      throw UsageError("Missing command.");
    } else {
      return carry_out(*command, line, typed);
    }
    return loses_answer(early, "") ? Exit::kFatal : Exit::kSuccess;
  } catch (const UsageError& error) {
    complain(fmt::format("{}\nTry 'flowstone {}--help' for help.\n\nError: {}\n", usage_line(command),
                         command == nullptr ? "" : fmt::format("{} ", command->name), error.message));
    return Exit::kFatal;
  }
}

}  // namespace

Exit run_program(std::string_view program, const Strings& words) {
  Log early({.terminal = {Level::kError}});  // For what goes wrong before the flags are known.
  return guarded(early, [&] {
    load_env_file();
    return interpret(early, program, words);
  });
}

}  // namespace flowstone
