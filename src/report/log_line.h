#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "manifest/events.h"

namespace flowstone {

enum class LogFormat : std::uint8_t { kText, kDebug, kJson };

/// When, where and in which invocation an event happened.
struct LogStamp {
  Instant time = 0;
  std::string_view thread;
  std::string_view invocation_id;
  bool is_scrubbed = false;  ///< Whether the message must be left as it is.
};

/// The event as a log shows it, with secrets scrubbed and a final line break.
std::string format_log_line(const Event& event, const LogStamp& stamp, LogFormat format, bool colours);

/// Whether it is a command's answer rather than news of its progress. It has no time in front, and `--quiet` keeps it.
bool is_answer(const Event& event);

/// `node_info` of the JSON log, but for the status and its times.
jinja::Value node_info(const Node& node);

}  // namespace flowstone
