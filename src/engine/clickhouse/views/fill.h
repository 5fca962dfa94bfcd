#pragma once

#include "engine/clickhouse/views/journal.h"
#include "engine/clickhouse/views/server.h"

// The slow half of a change: reading the sources' history into the draft, while the old pipeline still serves.
namespace flowstone::clickhouse::views {

/// The columns that a slot has besides the feed's: when each row's insert started, and its id.
inline constexpr std::string_view kStartColumn = "_flowstone_start";
inline constexpr std::string_view kInsertColumn = "_flowstone_insert";

/// Decides which feeds need a tap and which inserts are waited for. Refuses what cannot be made exact.
void prepare(Server& server, const Deployment& deployment, Change& change);

/// Taps the feeds that need it, and reads the history of those that have it. Afterwards each row of a tapped source is
/// either in the draft or among the slot's unread rows, and never in both.
void fill(Server& server, Journal& journal, Change& change);

/// Whether this user may read `system.processes`.
bool can_see_inserts(Server& server);

/// How many rows the feeds' sources hold, as far as their engines keep count.
std::string count_sources(Server& server, const Change& change);

/// A refreshable view is made `empty`, since the change writes its first rows itself.
std::string create_sql(const View& view, const TableName& target);
/// The feed's query without the columns that the target lacks, which CREATE would refuse.
std::string narrowed(const Feed& feed, std::string_view query);
/// The feed's columns of the query, cast to the target's types, which POPULATE would not do.
std::string in_target_types(const Feed& feed, std::string_view query);
/// What to end a temporary view with that has this query in a subquery. ClickHouse 26.7 can fail to plan such a view
/// when it reorders its joins, which would fail the writers' inserts.
std::string join_setting(Server& server, std::string_view query);

}  // namespace flowstone::clickhouse::views
