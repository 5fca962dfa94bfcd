#pragma once

#include <mutex>
#include <string_view>

#include "engine/connection.h"
#include "engine/outline.h"

namespace flowstone::clickhouse {

/// From the server's parse as `formatQuery` prints it. `EXPLAIN AST` leaves out `distinct` and the names of CTEs and
/// clauses.
class Outliner {
 public:
  /// Any thread may call it.
  outline::Query read(Executor& db, std::string_view query);

 private:
  std::mutex mutex_;
  Strings aggregates_;  ///< Asked for once, when a query first needs them.
};

/// Reads such a print, in which keywords are in capitals, each alias has its `AS`, and each operator inside another has
/// brackets. `aggregates` are in lower case.
outline::Query read_formatted(std::string_view text, const Strings& aggregates);

}  // namespace flowstone::clickhouse
