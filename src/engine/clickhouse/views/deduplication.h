#pragma once

#include <string>

#include "engine/clickhouse/views/change.h"
#include "engine/clickhouse/views/server.h"

// A source that drops a retried insert still fires its views with it. Only a target that keeps a window of recent
// inserts too drops it again. It knows them by the source's block, so another insert with the same output is kept. But
// where the source keeps no window, one on the target would drop the second of two equal inserts that both count.
namespace flowstone::clickhouse::views {

/// The assignment for `settings` that makes the table drop the inserts that these sources drop, and no others. It is
/// "" if the table already does so, or is not for us to change.
std::string deduplication_for(const Server& server, const Deployment& deployment, const TableName& target,
                              const Table& table, const TableNames& sources);

/// The `settings` clause for a plain MergeTree that is to drop what this source drops; "" if it needs none.
std::string deduplication_like(const Table& source);

/// The tables that fire the target's views once the change is made.
TableNames sources_after(const Deployment& deployment, const Change& change);

/// Gives `table`, which is the target or its draft, that setting. Warns where none would do.
void match_deduplication(Server& server, const Deployment& deployment, const Change& change, const TableName& table);

}  // namespace flowstone::clickhouse::views
