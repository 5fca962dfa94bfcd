#pragma once

#include <functional>
#include <shared_mutex>

#include "context/session.h"

namespace flowstone {

/// Lets the work of one node have the database to itself, where that is needed.
class Turns {
 public:
  /// Runs `work`, which gives the error that it ended with, or null. If reopening the database would help, it does that
  /// while no other work runs, and runs `work` once more. A failure to reopen shows when that connects.
  void take(Session& session, bool is_alone, const std::function<const Error*()>& work);

 private:
  std::shared_mutex mutex_;
};

}  // namespace flowstone
