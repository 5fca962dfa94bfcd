#pragma once

#include <string_view>

#include "engine/clickhouse/views/query.h"
#include "sql/tree.h"

namespace flowstone::clickhouse::views {

/// The leftmost table of each branch of a query, through subqueries and CTEs, with no repeats. An insert into the first
/// fires the view. A name is empty where a branch reads no table.
TableNames find_sources(const sql::Query& query, std::string_view default_database);

}  // namespace flowstone::clickhouse::views
