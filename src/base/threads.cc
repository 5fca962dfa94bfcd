#include "base/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>

#include "base/error.h"
#include "base/interrupt.h"

namespace flowstone {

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
  const auto work = [&](std::size_t worker) {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        check_interrupt();
        body(index, worker);
      } catch (...) {
        const std::lock_guard lock(mutex);
        next = count;  // Every lower index has been taken already.
        if (index < failed_index) {
          failed_index = index;
          failure = std::current_exception();
        }
      }
    }
  };
  {
    std::list<Thread> threads;
    for (std::size_t worker = 1; worker < std::min(count, core_count()); ++worker) {
      threads.emplace_back([&work, worker] { work(worker); });
    }
    work(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace flowstone
