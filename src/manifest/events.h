#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "jinja/value.h"

namespace flowstone {

struct Node;

enum class Level : std::uint8_t { kDebug, kInfo, kWarn, kError };

/// One thing that happened, for the terminal and the log.
struct Event {
  std::string_view name;  ///< dbt's name for it, where dbt has one: "JinjaLogInfo", "SQLQuery".
  Level level = Level::kInfo;
  std::string message;
  const Node* node = nullptr;
  jinja::Value data;  ///< A dict for the JSON log, or None.
};

/// Where events go. Any thread may call it, and it scrubs secrets.
class Events {
 public:
  virtual ~Events() = default;

  virtual void emit(const Event& event) = 0;
  /// Emits a warning; or throws it, or drops it, where `--warn-error` and its options say so.
  virtual void warn(const Event& event) = 0;
  /// A bare line on standard output, with no time in front: `print()` and the like.
  virtual void print(std::string_view line) = 0;
};

}  // namespace flowstone
