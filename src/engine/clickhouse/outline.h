#pragma once

#include <string_view>

#include "engine/connection.h"
#include "engine/outline.h"

namespace flowstone::clickhouse {

/// From the server's parse as `formatQuery` prints it. `EXPLAIN AST` leaves out `distinct` and the names of CTEs and
/// clauses.
outline::Query read_outline(Executor& db, std::string_view query);

/// Reads such a print, in which keywords are in capitals, each alias has its `AS`, and each operator inside another has
/// brackets. `aggregates` are in lower case.
outline::Query read_formatted(std::string_view text, const Strings& aggregates);

}  // namespace flowstone::clickhouse
