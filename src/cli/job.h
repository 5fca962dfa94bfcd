#pragma once

#include <string>
#include <string_view>

#include "manifest/invocation.h"
#include "report/log.h"

namespace flowstone {

/// dbt's exit codes.
enum class Exit : std::uint8_t {
  kSuccess = 0,
  kFailure = 1,  ///< The command ran to its end, and a node or a check failed.
  kFatal = 2,
};

/// What a command is given.
struct Job {
  const Invocation& invocation;
  Log& log;
  std::string operand;  ///< "" if the command takes none.
  jinja::Value flags;   ///< A dict of those that were typed, or None.

  // The value of a flag, by its key in Invocation::args; false, "" or none if it has no value.
  bool is_on(std::string_view key) const { return invocation.args[key].truthy(); }
  std::string text(std::string_view key) const;
  Strings words(std::string_view key) const;

  void say(std::string_view event, std::string message) const { log.emit({event, Level::kInfo, std::move(message)}); }
};

/// The items of a list as text; none if it is no list.
Strings texts_of(const jinja::Value& list);

}  // namespace flowstone
