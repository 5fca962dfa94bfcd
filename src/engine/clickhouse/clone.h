#pragma once

#include "engine/clickhouse/stored_table.h"

// Filling a table with hard links to the parts of another, which copies no row.
namespace flowstone::clickhouse {

/// The ids of the table's partitions, from the catalog if the user may read that.
Strings stored_partitions(Executor& db, const Relation& table);
void link_partitions(Executor& db, const Relation& from, const Relation& to, const Strings& ids);
/// Links all parts at one instant. False, with nothing linked, if the server is too old for that, or the table has
/// updates that are not yet in its parts.
bool link_all_parts(Executor& db, const Relation& from, const Relation& to);

/// The part of can_give_way_to_clone() that needs no statement.
bool may_be_cloned(const Executor& db, const Relation& table, const StoredTable& stored);
/// Whether a clone can take the table's place with nothing lost that belongs to the table itself, and the user may do
/// and see all that the swap needs.
bool can_give_way_to_clone(Executor& db, const Relation& table, const StoredTable& stored);

}  // namespace flowstone::clickhouse
