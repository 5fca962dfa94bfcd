#pragma once

#include <mutex>

#include "engine/node_build.h"

// DuckDB drops no table that a foreign key refers to, and cannot drop a key alone. A table that has a key must never be
// renamed.
namespace flowstone::duckdb {

/// Whether the model's table will have a foreign key, and so must be made under its final name.
bool has_foreign_key(const NodeBuild& build);

/// If the model is at either end of a foreign key, keeps other such models waiting while the lock lives: their
/// transactions would conflict.
std::unique_lock<std::mutex> lock_foreign_keys(NodeBuild& build);

/// Before the model's table is replaced: takes the constraints off the tables that refer to it, at any depth, and keeps
/// their rows. Refuses unless the run will build each of them anew, which brings the constraints back.
void release_dependents(NodeBuild& build);

/// DuckDB updates a column that has an index, or that holds lists, by deleting the row and inserting it again.
PinnedColumns find_pinned_columns(Executor& db, std::string_view table);

}  // namespace flowstone::duckdb
