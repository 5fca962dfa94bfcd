#pragma once

#include "engine/clickhouse/views/change.h"
#include "engine/clickhouse/views/server.h"

// A view casts its values to its target's types with no check, so a target must grow with the tables above it.
namespace flowstone::clickhouse::views {

/// Before these columns of the table get their new types: widens the targets of the project's views below it. Throws
/// where one, or that of any other view, cannot hold the values that would reach it.
void widen_below(Server& server, const TableName& table, const Columns& retyped);

/// Widens one target whose views' sources have already got wider columns. Call it inside Server::with_target.
void follow_sources(Server& server, const TableName& target);

/// Before a new table takes the target's place: gives it back the wider integers that the target has been given and
/// its views still need, which its model may not know of.
void keep_widened(Server& server, const Change& change, const Relation& draft);

}  // namespace flowstone::clickhouse::views
