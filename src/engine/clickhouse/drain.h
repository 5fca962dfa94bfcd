#pragma once

#include "engine/connection.h"

namespace flowstone::clickhouse {

/// Waits for the writes to a table of this name that have begun. Each stays with the table that had the name when it
/// began. A user who may not see them does not wait.
void drain_writes(Executor& db, const Relation& table);

}  // namespace flowstone::clickhouse
