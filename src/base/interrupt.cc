#include "base/interrupt.h"

#include <atomic>
#include <csignal>

#include "base/error.h"

namespace flowstone {
namespace {

std::atomic<bool> flag{false};

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { flag.store(true); };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool interrupted() { return flag.load(std::memory_order_relaxed); }

void check_interrupt() {
  if (interrupted()) throw Error(ErrorKind::kInterrupted, "Interrupted.");
}

}  // namespace flowstone
