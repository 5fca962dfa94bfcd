#pragma once

#include <string>

#include "engine/connection.h"

// The writes of other programs that are on their way to a table.
namespace flowstone::clickhouse {

/// SQL for the number of materialized views and of tables, such as a Buffer, that pass their rows on to this table.
std::string count_of_forwarders(const Relation& table);
/// SQL for the number of writes that name the table and have begun but not ended, on this host.
std::string count_of_open_writes(const Relation& table);

/// Waits for the writes to a table of this name that have begun. Each stays with the table that had the name when it
/// began. A user who may not see them does not wait.
void drain_writes(Executor& db, const Relation& table);

}  // namespace flowstone::clickhouse
