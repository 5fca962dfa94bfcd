#pragma once

#include <string_view>

#include "engine/clickhouse/views/server.h"

// A view looks its joined tables up at each insert. If one of them loses a column that the view reads, every insert
// into the view's source fails.
namespace flowstone::clickhouse::views {

/// Whether a materialized view names the table, or a plain view that does.
bool is_joined(const Deployment& deployment, const TableName& table);

/// Call it before `table` changes. `successor` is SQL for the table as it will be: a name, or a query in brackets.
///
/// A view that could not read the successor is pointed at a copy of the table, if this run is yet to give it a new
/// query. For any other such view, this throws.
void protect_joins(Server& server, const TableName& table, std::string_view successor);
/// The same, for a table that is about to lose these columns.
void protect_joins(Server& server, const TableName& table, const Columns& dropped);

/// Drops the copies that the target's views read `before`, and that no view reads now.
void drop_joined_copies(Server& server, const Deployment& before, const TableName& target);

}  // namespace flowstone::clickhouse::views
