#pragma once

#include <string_view>

#include "base/text.h"
#include "engine/connection.h"

namespace flowstone::clickhouse {

/// The statements that have ClickHouse write out a log, which it otherwise does every few seconds. They are to be tried
/// in order, since an older server can only flush all its logs at once. `clause` is ` on cluster <name>`, or "".
Strings flush_statements(std::string_view log, std::string_view clause = "");

/// False if the server refuses.
bool flush_log(Executor& db, std::string_view log, std::string_view clause = "");
inline bool flush_query_log(Executor& db) { return flush_log(db, "query_log"); }

}  // namespace flowstone::clickhouse
