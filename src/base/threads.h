#pragma once

#include <pthread.h>

#include <cstddef>
#include <functional>

namespace flowstone {

/// The stack size of each thread. It holds the deepest nesting that the template and YAML limits allow, whatever
/// `ulimit -s` says.
inline constexpr std::size_t kStackBytes = std::size_t{256} << 20U;

/// A thread with a stack of kStackBytes, joined on destruction. `body` must not throw.
class Thread {
 public:
  explicit Thread(std::function<void()> body);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();

 private:
  std::function<void()> body_;
  pthread_t handle_{};
};

/// Lowers the priority of this thread permanently, so that other threads get the cores first.
void give_way();

/// How many workers parallel_for uses at most.
std::size_t core_count();

/// Calls `body(index, worker)` for each index below `count`, on every core; `worker` is below core_count().
/// If calls throw, the exception of the lowest index is rethrown, so the outcome does not depend on timing.
void parallel_for(std::size_t count, const std::function<void(std::size_t index, std::size_t worker)>& body);

}  // namespace flowstone
