#pragma once

#include <optional>
#include <utility>

#include "base/clock.h"

namespace flowstone::jinja {

/// While a FixedClock lives, `datetime.now()` and similar calls on this thread all give the same instant.
class FixedClock {
 public:
  explicit FixedClock(Instant instant) : before_(std::exchange(fixed, instant)) {}
  FixedClock(const FixedClock&) = delete;
  FixedClock& operator=(const FixedClock&) = delete;
  ~FixedClock() { fixed = before_; }

  /// The time as templates see it.
  static Instant read() { return fixed ? *fixed : now(); }

 private:
  static inline thread_local std::optional<Instant> fixed;

  std::optional<Instant> before_;
};

}  // namespace flowstone::jinja
