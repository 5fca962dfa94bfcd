#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "engine/connection.h"
#include "engine/duckdb/library.h"
#include "engine/duckdb/write_log.h"

namespace flowstone::duckdb {

/// Opens the connections to a database, and must outlive them. One that has only been asked for rows is as good as new,
/// and so is given out again. Any thread may call it.
class Connections {
 public:
  struct Line {
    Owned<&Api::disconnect> handle;
    WriteLog::Moment opened = 0;
  };

  explicit Connections(WriteLog& log) : log_(log) {}

  /// Once `set_up` has run on the connection, its statements go into the log.
  std::unique_ptr<Connection> open(Handle database, const std::function<void(Connection&)>& set_up);
  void take_back(Line line);

 private:
  WriteLog& log_;
  std::mutex mutex_;
  std::vector<Line> idle_;
};

/// Whether a statement failed because the format of the database's file cannot hold what it makes.
bool needs_newer_format(const Error& error);

}  // namespace flowstone::duckdb
