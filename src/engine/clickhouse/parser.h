#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "engine/clickhouse/grammar.h"
#include "engine/connection.h"

namespace flowstone::clickhouse {

/// Has the server parse queries. Any thread may call it.
class Parser {
 public:
  /// Only a server of version 26.11 or later gives a tree that can be printed.
  sql::Tree parse(Executor& db, std::string_view query);

 private:
  const Aggregates& aggregates(Executor& db);

  std::mutex mutex_;
  Aggregates aggregates_;  ///< Asked for once, when a query first needs them.
};

std::string print_query(Executor& db, std::string_view serialized);

}  // namespace flowstone::clickhouse
