#pragma once

#include <array>

#include "engine/connection.h"

namespace flowstone::clickhouse {

/// To be tried in this order, since an older server can only flush all its logs at once.
inline constexpr std::array kFlushStatements = {"system flush logs query_log", "system flush logs"};

/// Has ClickHouse write out `system.query_log`, which it otherwise does every few seconds. False if it refuses.
bool flush_query_log(Executor& db);

}  // namespace flowstone::clickhouse
