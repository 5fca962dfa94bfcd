#include "run/ticker.h"

#include <chrono>

namespace flowstone {

Ticker::Ticker(int milliseconds, std::function<void()> tick)
    : thread_([this, milliseconds, tick = std::move(tick)] {
        std::unique_lock lock(mutex_);
        while (!stop_.wait_for(lock, std::chrono::milliseconds(milliseconds), [this] { return stopped_; })) tick();
      }) {}

Ticker::~Ticker() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  stop_.notify_one();
}

}  // namespace flowstone
