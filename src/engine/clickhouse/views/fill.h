#pragma once

#include "engine/clickhouse/views/journal.h"
#include "engine/clickhouse/views/server.h"

// The slow half of a change: reading the sources' history into the draft, while the old pipeline still serves.
namespace flowstone::clickhouse::views {

/// Taps the feeds that need it, and reads the history of those that have it. Afterwards each row of a tapped source is
/// either in the draft or among the slot's unread rows, and never in both. Consumers may be left stopped.
/// Gives whether it was quick, and no row arrived meanwhile: most likely none will while the views change.
bool fill(Server& server, Journal& journal, Change& change);

/// How many rows the feeds' sources hold, as far as their engines keep count.
std::string count_sources(Server& server, const Change& change);

/// A refreshable view is made `empty`, since the change writes its first rows itself. With `columns`, the server
/// need not work them out from the query.
std::string create_sql(const View& view, const TableName& target, const Columns& columns = {});
/// The feed's query without the columns that the target lacks, which CREATE would refuse.
std::string narrowed(const Feed& feed, std::string_view query);
/// The feed's columns of the query, cast to the target's types.
std::string in_target_types(const Feed& feed, std::string_view query);
/// What to end a temporary view with that has this query in a subquery. ClickHouse 26.7 can fail to plan such a view
/// when it reorders its joins, which would fail the writers' inserts.
std::string join_setting(Server& server, std::string_view query);

}  // namespace flowstone::clickhouse::views
