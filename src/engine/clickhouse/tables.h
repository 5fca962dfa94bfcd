#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "engine/dialect.h"

// DDL on existing relations. See Dialect for the contracts.
namespace flowstone::clickhouse {

/// "table", "view", "materialized_view" or "dictionary", from the engine's name in `system.tables`.
std::string relation_type(std::string_view engine);

/// Whether it is of the MergeTree family, and makes one row of several.
bool merges_rows(std::string_view engine);
/// The same for as long as the table is not replaced, on any host.
std::string uuid_of(Executor& db, const Relation& table);
/// True as well where the server is too old to be asked.
bool is_granted(Executor& db, std::string_view privileges, const Relation& table);
/// A source with the query's rows, from every host that the executor's DDL reaches.
std::string from_all_hosts(const Executor& db, const std::string& query);
/// A query for the rows of `source` that `other` lacks, counting equal rows one by one. Rows are equal if the columns
/// in `identity` are. It looks only at rows that equal one of the query `among`, so its memory grows with that.
std::string rows_not_in(std::string_view columns, std::string_view identity, std::string_view source,
                        std::string_view other, std::string_view among);

Columns describe_source(Executor& db, std::string_view source);
std::string drop_statement(const Relation& relation);
/// Makes an empty table to be swapped with the target, and sharded if that is. `create` gives the statement for the
/// name of the table that stores the rows; without it, that is like the target's.
Relation create_draft(Executor& db, const Relation& target,
                      const std::function<std::string(const Relation&)>& create = {});
/// Puts the draft in the target's place, and gives the name that the old table has now.
Relation exchange_relations(Executor& db, const Relation& draft, const Relation& target);
void swap_relations(Executor& db, const Relation& draft, const Relation& target);
void change_columns(Executor& db, const Relation& table, const ColumnChanges& changes);

/// The columns' names in quotes, with commas between.
std::string column_list(const Columns& columns);

}  // namespace flowstone::clickhouse
