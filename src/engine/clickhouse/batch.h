#pragma once

#include <string>
#include <string_view>

#include "engine/clickhouse/stored_table.h"
#include "engine/clickhouse/strategy.h"
#include "engine/writer.h"

namespace flowstone::clickhouse {

/// Makes the target's batch table, with the query's rows in the query's types.
Relation stage_batch(Executor& db, const Relation& target, std::string_view query, const jinja::Value& config);

/// A query for the batch's rows in the columns and types of the table that they go into.
std::string fitted_rows(const Relation& batch, const Fit& fit);

/// The rows of a batch table on their way into a target, or into its draft.
class Batch {
 public:
  /// `settings` is a dict of those that the statements which write need.
  Batch(Executor& db, const Dialect& dialect, Relation target, Increase increase, jinja::Value settings);

  /// Gives every host a copy of the batch, so that a key is found on whichever shard has it, and any host can finish a
  /// journal. A second call does nothing.
  void share();
  /// The condition for the rows that the batch replaces in the target, or in a table like it.
  std::string replaced_in(const Relation& table);
  /// The `settings` clause for a statement on a table with this engine. `forced` is a dict that comes last.
  std::string settings_for(const StoredTable& stored, const jinja::Value& forced = {}) const;

  /// The statement that deletes the rows which meet the condition. The server's record of it names Flowstone, which
  /// tells it from another program's delete.
  std::string delete_statement(const Relation& table, const StoredTable& stored, std::string_view condition) const;

  void insert_into(const Relation& table, const StoredTable& stored) const;
  /// A query for these columns of the source's rows that the condition does not replace. The source is like the target.
  std::string kept_rows(const Relation& source, std::string_view columns, std::string_view condition) const;
  /// Fills an empty draft with a copy of the source's rows that the batch does not replace, and then with the batch.
  void fill_by_copy(const Relation& draft, const Relation& source, const StoredTable& stored);
  /// Fills the target's empty draft with links to the target's parts, deletes what the condition replaces, and adds the
  /// batch. Only the partitions in `touched` may have such rows.
  void fill_by_links(const StoredTable& stored, std::string_view condition, const Strings& touched) const;
  /// The ids of the target's partitions that may have a row which meets the condition. Empty if none has.
  Strings touched_partitions(const StoredTable& stored, std::string_view condition) const;
  /// Deletes from a draft that has links to the target's parts.
  void delete_from_draft(const StoredTable& stored, std::string_view condition) const;

  Executor& db;
  const Dialect& dialect;
  const Relation target;
  Increase increase;

 private:
  jinja::Value settings_;
  bool is_shared_ = false;
};

}  // namespace flowstone::clickhouse
