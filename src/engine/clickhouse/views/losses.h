#pragma once

#include <vector>

#include "engine/clickhouse/views/change.h"
#include "engine/clickhouse/views/server.h"

// What a new table in a target's place would cost, found out before anything is changed.
namespace flowstone::clickhouse::views {

/// Refuses to rebuild a target from sources that no longer hold what it counts. Where a source holds no rows at all,
/// the feed gets no history.
void check_history(Server& server, const Deployment& deployment, Change& change);

/// The views that read the target and could not read the draft, and so would fail every insert. It refuses the change
/// unless this run is about to rebuild them. `draft` is SQL.
std::vector<const Table*> outdated_readers(Server& server, const Deployment& deployment, const Change& change,
                                           std::string_view draft);

}  // namespace flowstone::clickhouse::views
