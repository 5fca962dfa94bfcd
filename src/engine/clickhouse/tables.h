#pragma once

#include <string>
#include <string_view>

#include "engine/dialect.h"

// DDL on existing relations. See Dialect for the contracts.
namespace flowstone::clickhouse {

/// "table", "view", "materialized_view" or "dictionary", from the engine's name in `system.tables`.
std::string relation_type(std::string_view engine);

Columns describe_source(Executor& db, std::string_view source);
std::string drop_statement(const Relation& relation);
void swap_relations(Executor& db, const Relation& draft, const Relation& target);
void change_columns(Executor& db, const Relation& table, const ColumnChanges& changes);

/// The columns' names in quotes, with commas between.
std::string column_list(const Columns& columns);

}  // namespace flowstone::clickhouse
