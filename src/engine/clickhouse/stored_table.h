#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/connection.h"

// What a table's engine means for the ways in which it can be written.
namespace flowstone::clickhouse {

/// What `system.tables` has as the UUID of a table whose database is not Atomic.
inline constexpr std::string_view kNoUuid = "00000000-0000-0000-0000-000000000000";

/// Whether an engine of this name is of the MergeTree family, and makes one row of several.
bool merges_rows(std::string_view engine);

/// A table as the host that the connection reaches has it.
struct StoredTable {
  std::string engine;
  std::string definition;  ///< The engine with its arguments and clauses.
  std::string uuid;
  std::string comment;
  std::string partition_key;
  bool feeds_views = false;  ///< Whether an insert into it fires a materialized view.
  bool has_ledger = false;   ///< Whether its database has the ledger of a single server.
  std::string statement;     ///< The whole `CREATE TABLE`.

  static std::optional<StoredTable> find(Executor& db, const Relation& table);
  /// Throws if the table is missing.
  static StoredTable of(Executor& db, const Relation& table);

  bool has_parts() const { return engine.ends_with("MergeTree"); }
  /// Whether one counter numbers all inserts into it. Replicas have a counter for each partition.
  bool has_one_counter() const;
  /// Whether it has no parts, and keeps each inserted row in a list of its own.
  bool is_list() const;
  /// Whether it keeps one row for each key, and a table like it has rows of its own.
  bool is_private_map() const;
  /// Whether a `select` can give the rows that were inserted into it.
  bool is_readable() const;

  /// Whether a table like it can be filled from it.
  bool can_be_copied() const { return has_parts() || is_list() || is_private_map(); }
  /// Whether every insert shows in its parts or in its count.
  bool shows_progress() const { return has_parts() || is_list(); }
  /// Whether each row that is inserted adds one to its count.
  bool is_countable() const;
  /// Whether a row that arrives out of turn gives the same table, and stays the row that it was.
  bool keeps_rows_apart() const;
};

}  // namespace flowstone::clickhouse
