#pragma once

#include <string>

#include "engine/dialect.h"
#include "manifest/model_config.h"

// What each incremental strategy means on ClickHouse. Nothing here writes.
namespace flowstone::clickhouse {

/// Never kDefault, kMerge or kCustom.
Strategy choose_strategy(const ModelConfig& config, bool use_lw_deletes);

/// New rows for a table, and what says which of its rows they replace.
struct Increase {
  Strategy strategy;   ///< As choose_strategy() gives it.
  Columns columns;     ///< The columns that are written, with the table's types.
  std::string rows;    ///< A query that gives these columns.
  std::string window;  ///< The condition for the rows that a microbatch replaces, or "".
  const ModelConfig& config;

  /// Whether the strategy is one that deletes rows and inserts others.
  bool deletes() const { return strategy == Strategy::kDeleteInsert || strategy == Strategy::kMicrobatch; }
};

/// The condition for the target's rows that the new ones replace; "false" for `append`. It may give NULL.
std::string replaced_rows(Executor& db, const Dialect& dialect, const Relation& target, const Increase& increase);

}  // namespace flowstone::clickhouse
