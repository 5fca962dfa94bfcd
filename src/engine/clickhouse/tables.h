#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "engine/dialect.h"

// Questions about relations that exist, and DDL on them.
namespace flowstone::clickhouse {

/// "table", "view", "materialized_view" or "dictionary", from the engine's name in `system.tables`.
std::string relation_type(std::string_view engine);

// SQL for the numbers of the first and the last of the inserts that were merged into a row's part.
inline constexpr std::string_view kFirstBlock = "toInt64(splitByChar('_', _part)[2])";
inline constexpr std::string_view kLastBlock = "toInt64(splitByChar('_', _part)[3])";
/// SQL for the number of a row of `system.mutations`.
inline constexpr std::string_view kMutationNumber = "toInt64(extract(mutation_id, '[0-9]+'))";

/// The one row of a query on system tables; nothing if the user may not read them.
std::optional<jinja::Values> row_if_granted(Executor& db, std::string_view query);
/// An id that stays the same for as long as the table is not replaced on any host.
std::string uuid_of(Executor& db, const Relation& table);
/// True as well where the server is too old to be asked.
bool is_granted(Executor& db, std::string_view privileges, const Relation& table);
bool is_granted_everywhere(Executor& db, std::string_view privileges);
/// The system tables list only what the user may see.
inline bool sees_all_tables(Executor& db) { return is_granted_everywhere(db, "show tables"); }

/// A source with the query's rows, from every host that the executor's DDL reaches.
std::string from_all_hosts(const Executor& db, const std::string& query);
/// A query for the rows of `source` that `other` lacks, counting equal rows one by one. Rows are equal if the columns
/// in `identity` are. It looks only at rows that equal one of the query `among`, so its memory grows with that.
std::string rows_not_in(std::string_view columns, std::string_view identity, std::string_view source,
                        std::string_view other, std::string_view among);

/// The ids of the partitions that have a row which meets the condition, on any host.
Strings partitions_of(Executor& db, const Relation& table, std::string_view condition = "");
/// Runs `alter table <table> <verb> partition id <id> <rest>` for each id, in as few statements as the server takes.
void alter_partitions(Executor& db, const Relation& table, std::string_view verb, const Strings& ids,
                      std::string_view rest);

/// Inserts all rows of one table into another that has their columns, however many partitions they span.
void copy_rows(Executor& db, const Relation& from, const Relation& to);

Columns describe_source(Executor& db, std::string_view source);
/// SQL that goes on with the columns or the engine. ClickHouse 25.8 has no `OR REPLACE` for a temporary table.
std::string replace_temporary(std::string_view name);
std::string drop_statement(const Relation& relation);
/// Drops the work table that `name_for` gives for the table. For a sharded table, it drops the front and then the local
/// table.
void drop_with_front(Executor& db, const Relation& table, const std::function<Relation(const Relation&)>& name_for);
inline Relation draft_of(const Relation& table) { return table.suffixed(kDraftSuffix).as("table"); }
/// Makes an empty table to be swapped with the target, and sharded if that is. `create` gives the statement for the
/// name of the table that stores the rows; without it, that is like the target's.
Relation create_draft(Executor& db, const Relation& target,
                      const std::function<std::string(const Relation&)>& create = {});
/// Puts the draft in the target's place, and gives the name that the old table has now.
Relation exchange_relations(Executor& db, const Relation& draft, const Relation& target);
void swap_relations(Executor& db, const Relation& draft, const Relation& target);
/// The table's own `CREATE` statement, for another name and with other types for some columns.
std::string edited_definition(Executor& db, const Relation& table, const Relation& draft, const Columns& retyped);
/// Adds, retypes and drops columns, in that order. Where `ALTER` refuses a new type, the table is copied.
void change_columns(Executor& db, const Relation& table, const ColumnChanges& changes);

/// The columns' names in quotes, with commas between.
std::string column_list(const Columns& columns);
/// The same, each followed by its type.
std::string column_definitions(const Columns& columns);

}  // namespace flowstone::clickhouse
