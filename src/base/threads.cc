#include "base/threads.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <vector>

#include "base/error.h"
#include "base/interrupt.h"

namespace flowstone {
namespace {

constexpr std::size_t kRunsPerWorker = 64;
constexpr std::size_t kLongestRun = 32;

/// Threads that live until the process ends. A thread that ended would return its heap to the allocator block by block,
/// and its successor would start with cold caches.
class Pool {
 public:
  /// Calls `job` with each number below `count` at the same time, 0 on this thread. Jobs may call this too.
  void run(std::size_t count, const std::function<void(std::size_t)>& job) {
    std::unique_lock lock(mutex_);
    for (; idle_ + 1 < count; ++idle_) threads_.emplace_back([this] { serve(); });
    std::size_t running = 0;
    for (; running + 1 < count; --idle_) tasks_.push_back({&job, ++running, &running});
    lock.unlock();
    added_.notify_all();
    job(0);
    lock.lock();
    ended_.wait(lock, [&] { return running == 0; });
  }

 private:
  struct Task {
    const std::function<void(std::size_t)>* job;
    std::size_t number;
    std::size_t* running;
  };

  [[noreturn]] void serve() {
    for (std::unique_lock lock(mutex_);;) {
      added_.wait(lock, [this] { return !tasks_.empty(); });
      const Task task = tasks_.back();
      tasks_.pop_back();
      lock.unlock();
      (*task.job)(task.number);
      lock.lock();
      ++idle_;
      --*task.running;
      ended_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable ended_;
  std::vector<Task> tasks_;
  std::list<Thread> threads_;
  std::size_t idle_ = 0;
};

}  // namespace

Thread::Thread(std::function<void()> body) : body_(std::move(body)) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  const auto start = [](void* self) -> void* {
    static_cast<Thread*>(self)->body_();
    return nullptr;
  };
  const int failure = pthread_create(&handle_, &attributes, start, this);
  pthread_attr_destroy(&attributes);
  if (failure != 0) throw runtime_error("The system refused to start a thread.").hint("Try a lower --threads.");
}

Thread::~Thread() { pthread_join(handle_, nullptr); }

void give_way() {
  constexpr int kSteps = 10;
  // On Linux, a priority is the calling thread's own.
  setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + kSteps);
}

std::size_t core_count() {
  static const std::size_t count = [] {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  }();
  return count;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body) {
  std::atomic<std::size_t> next{0};
  std::mutex mutex;
  std::size_t failed_index = count;
  std::exception_ptr failure;
  // Adjacent indexes share much data, so a worker takes several at a time, but few enough that all workers end
  // together.
  const std::size_t run = std::clamp<std::size_t>(count / (core_count() * kRunsPerWorker), 1, kLongestRun);
  const auto work = [&](std::size_t worker) {
    std::size_t index = 0;
    try {
      while ((index = next.fetch_add(run)) < count) {
        for (const std::size_t end = std::min(index + run, count); index < end; ++index) {
          check_interrupt();
          body(index, worker);
        }
      }
    } catch (...) {
      const std::lock_guard lock(mutex);
      next = count;  // Every lower index has been taken already.
      if (index < failed_index) {
        failed_index = index;
        failure = std::current_exception();
      }
    }
  };
  static Pool& pool = *new Pool;
  pool.run(std::min(count, core_count()), work);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace flowstone
