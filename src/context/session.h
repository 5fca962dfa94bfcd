#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "context/runtime.h"

namespace flowstone {

/// One worker's line to the database. It connects at the first statement, logs each one, and keeps Runtime::catalog
/// true. One thread uses it at a time, but any thread may call cancel().
class Session {
 public:
  explicit Session(Runtime& runtime);
  ~Session();

  Runtime& runtime() const { return runtime_; }
  Connection& connection();
  /// Runs one or more statements. The result is the last one's.
  QueryResult execute(std::string_view sql, Fetch fetch = Fetch::kNothing);

  /// Each does nothing if there is nothing to do.
  void begin();
  void commit();
  void rollback() noexcept;

  /// Stops the running statement, and makes every later one fail with an Error of kind kInterrupted. A statement that
  /// is just starting can miss it, so call it again every few milliseconds until the worker is back.
  void cancel();

 private:
  Runtime& runtime_;
};

}  // namespace flowstone
