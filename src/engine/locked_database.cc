#include "engine/locked_database.h"

#include <chrono>
#include <thread>

#include "base/interrupt.h"

namespace flowstone {

void open_when_free(Events& events, double timeout, const std::function<std::optional<std::string>()>& try_open) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  for (bool first = true; const std::optional<std::string> holder = try_open(); first = false) {
    if (std::chrono::duration<double>(Clock::now() - start).count() >= timeout) {
      throw Error(ErrorKind::kDatabase,
                  fmt::format("The database is still locked by another process after {:g} s.\n{}", timeout, *holder))
          .hint("Let that process finish or close it, or raise `lock_timeout` in the profile.");
    }
    if (first) {
      events.emit({"AdapterEventInfo", Level::kInfo,
                   fmt::format("Waiting up to {:g} s for a locked database. {}", timeout, *holder)});
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    check_interrupt();
  }
}

}  // namespace flowstone
