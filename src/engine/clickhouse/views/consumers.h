#pragma once

#include "engine/clickhouse/views/journal.h"

#include <string>
#include "engine/clickhouse/views/server.h"

// A Kafka table's inserts have no id and no start time, and do not show in `system.processes`. So a change stops the
// table for the moments that matter, while the topic keeps the messages. The journal lists it before it is stopped, so
// that any later run starts it again.
namespace flowstone::clickhouse::views {

/// The grants that this user lacks to stop the table and to start it again; "" if it has them all.
std::string missing_grants(Server& server, const Table& consumer);

/// When it returns, the change's consumers insert nothing more, and their rows have arrived. It may be called again
/// while they are stopped.
void stop_consumers(Server& server, Journal& journal, const Change& change);

bool has_stopped_consumers(const Journal& journal);

/// Starts those that the journal lists, if it lists any. Ctrl-C waits for it, so do not call it under a Shield.
void restart_consumers(Server& server, Journal& journal);

}  // namespace flowstone::clickhouse::views
