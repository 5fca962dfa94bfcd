#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "engine/dialect.h"

// DDL on existing relations. See Dialect for the contracts.
namespace flowstone::clickhouse {

/// "table", "view", "materialized_view" or "dictionary", from the engine's name in `system.tables`.
std::string relation_type(std::string_view engine);

Columns describe_source(Executor& db, std::string_view source);
std::string drop_statement(const Relation& relation);
/// Makes an empty table to be swapped with the target, and sharded if that is. `create` gives the statement for the
/// name of the table that stores the rows; without it, that is like the target's.
Relation create_draft(Executor& db, const Relation& target,
                      const std::function<std::string(const Relation&)>& create = {});
void swap_relations(Executor& db, const Relation& draft, const Relation& target);
void change_columns(Executor& db, const Relation& table, const ColumnChanges& changes);

/// The columns' names in quotes, with commas between.
std::string column_list(const Columns& columns);

}  // namespace flowstone::clickhouse
