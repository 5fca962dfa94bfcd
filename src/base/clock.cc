#include "base/clock.h"

#include <fmt/chrono.h>

#include <chrono>

namespace flowstone {

constexpr Instant kSecond = 1'000'000;

Instant now() {
  const auto elapsed = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(elapsed).count();
}

double seconds_since(Instant start) { return static_cast<double>(now() - start) / kSecond; }

std::string iso_timestamp(Instant instant) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:06}Z", fmt::gmtime(instant / kSecond), instant % kSecond);
}

}  // namespace flowstone
