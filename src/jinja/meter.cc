#include "jinja/meter.h"

#include <exception>
#include <limits>

#include "base/error.h"

namespace flowstone::jinja {
namespace {

constexpr std::int64_t kUnlimited = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t kWorkPerAllocation = 3 * kWorkPerStep;

struct Meter {
  std::int64_t work_left = kUnlimited;
  /// The memory that may still be allocated. Freeing values from before the budget adds to it.
  std::int64_t bytes_left = kUnlimited / 2;
  std::uint64_t max_steps = 0;  ///< 0 outside a Budget.
  std::size_t max_bytes = 0;
};

thread_local Meter meter;

/// Destructors that an error runs may make values, and must not throw again.
bool may_throw() { return std::uncaught_exceptions() == 0; }

[[noreturn]] void refuse_work() {
  throw compilation_error("The template ran longer than the limit of {} steps", meter.max_steps)
      .hint("Look for a loop that never ends, long loops inside each other, or a loop that copies a growing value.");
}

[[noreturn]] void refuse_memory() {
  throw compilation_error("The template's values would take more memory than the limit of {} MB",
                          meter.max_bytes >> 20U)
      .hint("Look for a loop that keeps collecting large values, or a query that returns far more rows than it needs.");
}

}  // namespace

void spend_work(std::size_t work) {
  meter.work_left -= static_cast<std::int64_t>(work);
  if (meter.work_left < 0 && may_throw()) refuse_work();
}

void hold_bytes(std::size_t bytes) {
  spend_work(kWorkPerAllocation + bytes);
  if (meter.bytes_left < static_cast<std::int64_t>(bytes) && may_throw()) refuse_memory();
  meter.bytes_left -= static_cast<std::int64_t>(bytes);
}

void release_bytes(std::size_t bytes) noexcept { meter.bytes_left += static_cast<std::int64_t>(bytes); }

Budget::Budget(std::uint64_t max_steps, std::size_t max_bytes) : outermost_(meter.max_steps == 0) {
  if (!outermost_) return;
  meter = {static_cast<std::int64_t>(max_steps * kWorkPerStep), static_cast<std::int64_t>(max_bytes), max_steps,
           max_bytes};
}

Budget::~Budget() {
  if (outermost_) meter = {};
}

}  // namespace flowstone::jinja
