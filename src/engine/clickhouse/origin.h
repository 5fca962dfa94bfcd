#pragma once

#include "engine/authorship.h"
#include "engine/clickhouse/statement.h"

namespace flowstone::clickhouse {

/// Whether a statement that Flowstone sends runs none of the project's queries, neither in its text nor through a
/// view. It must not hold the node's query. And it must be one plain `select`, or else read only system tables,
/// Flowstone's own and the node's, and insert only into a work table. In doubt it is false, which leaves the user's
/// settings in force.
bool runs_only_our_sql(const Statement& statement, const Authorship& authorship);

/// Whether a statement only reads what tables, columns or databases there are. The built-in macros ask such
/// questions, and a limit of the user's must not cut the answer.
bool asks_about_catalog(const Statement& statement);

}  // namespace flowstone::clickhouse
