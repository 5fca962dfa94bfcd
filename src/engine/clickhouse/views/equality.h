#pragma once

#include "engine/clickhouse/views/server.h"
#include "engine/comparer.h"

namespace flowstone::clickhouse::views {

/// How the table compares with what it would hold if it had been given the rows of these queries. It writes only
/// temporary tables.
Likeness compare_rows(Server& server, const TableName& table, const Strings& queries);

/// The queries of the views that write to the target, as they fill a new table in its place.
Strings deployed_queries(const Deployment& deployment, const TableName& target);

}  // namespace flowstone::clickhouse::views
