#pragma once

#include <atomic>
#include <deque>

#include "context/session.h"
#include "run/ticker.h"

namespace flowstone {

/// Sessions whose statements are stopped by Ctrl-C, SIGTERM or cancel().
class Sessions {
 public:
  Sessions(Runtime& runtime, std::size_t count);

  Session& operator[](std::size_t index) { return sessions_[index]; }
  /// Any thread may call it. It returns at once, and lasts.
  void cancel() { cancelled_ = true; }
  bool cancelled() const;

 private:
  std::deque<Session> sessions_;
  std::atomic<bool> cancelled_ = false;
  Ticker watcher_;
};

}  // namespace flowstone
