#pragma once

#include <cstdint>
#include <optional>

#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/stored_table.h"

// The rows that other programs inserted into a table just before another table took its name.
namespace flowstone::clickhouse {

/// Where the late rows are, and how they can be told from the others.
struct LateRows {
  Relation retired;                    ///< The table that has them, and has lost its name.
  std::optional<std::int64_t> newest;  ///< They are in parts that hold an insert with a higher number than this.
  bool are_all_newer = false;          ///< Whether every such insert is a late one.
  std::optional<Relation> snapshot;    ///< A table with all the other rows.
  /// The live table's mutations after this one were meant for the late rows too.
  std::optional<std::int64_t> last_mutation;
};

/// Whether late rows could reach the table only by an `insert`, and so would reach its views a second time.
bool would_fire_views(Executor& db, const Relation& table, const StoredTable& stored);

/// Puts the late rows in the table's stage, and saves the journal that adds them to the table. Gives nothing, and
/// leaves no stage, if they cannot be told apart or would fire views.
std::optional<Journal> stage_late_rows(Executor& db, const Relation& table, const StoredTable& stored,
                                       const LateRows& late);

}  // namespace flowstone::clickhouse
