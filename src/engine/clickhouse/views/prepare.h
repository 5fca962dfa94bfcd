#pragma once

#include "engine/clickhouse/views/change.h"
#include "engine/clickhouse/views/server.h"

// What a change learns of its sources, its server and its user's grants before it touches anything.
namespace flowstone::clickhouse::views {

/// Decides which feeds need a tap, which inserts are waited for and which consumers are stopped. Refuses what cannot be
/// made exact even on an idle source.
void prepare(Server& server, const Deployment& deployment, Change& change);

/// Whether this user may read `system.processes`.
bool can_see_inserts(Server& server);

}  // namespace flowstone::clickhouse::views
