#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "base/threads.h"

namespace flowstone {

/// Calls a function at intervals, on a thread of its own, until it is destroyed. `tick` must not throw.
class Ticker {
 public:
  Ticker(int milliseconds, std::function<void()> tick);
  ~Ticker();

 private:
  std::mutex mutex_;
  std::condition_variable stop_;
  bool stopped_ = false;
  Thread thread_;  ///< Last, so that it is joined first.
};

}  // namespace flowstone
