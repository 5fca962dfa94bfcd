#pragma once

#include "engine/clickhouse/views/journal.h"
#include "engine/clickhouse/views/server.h"

namespace flowstone::clickhouse::views {

/// A refill gives a target only its views' rows. This finds, in `system.part_log`, the rows that were inserted directly
/// into the old table after it had been compared with those views, and adds them to the new one. Where they can no
/// longer be told from the other rows, it keeps the old table under another name, and warns. Call it after the swap.
void keep_direct_rows(Server& server, Journal& journal, const Change& change);

}  // namespace flowstone::clickhouse::views
