#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "base/threads.h"
#include "engine/clickhouse/views/server.h"

namespace flowstone::clickhouse::views {

/// While it lives, logs every few seconds how many rows the statement that names `work` has read for the view.
class Progress {
 public:
  Progress(Server& server, TableName view, TableName work);
  ~Progress();

 private:
  void watch(const std::string& host);

  Server& server_;
  const TableName view_;
  const TableName work_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool done_ = false;
  std::optional<Thread> thread_;
};

}  // namespace flowstone::clickhouse::views
