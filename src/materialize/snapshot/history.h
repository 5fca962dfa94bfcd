#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "engine/edits.h"
#include "engine/unique_key.h"
#include "materialize/snapshot/strategy.h"

namespace flowstone::snapshot {

/// A snapshot's table, and the SQL that compares it with staged rows and brings it up to date. It writes nothing.
///
/// The comparison gives a plan, which has one row for each key whose history changes: the version that would begin,
/// and the flags below. The current version ends when that one begins, so intervals never overlap.
class History {
 public:
  static constexpr std::string_view kEnds = "_flowstone_ends";      ///< 1 if the key has a version to end.
  static constexpr std::string_view kBegins = "_flowstone_begins";  ///< 1 if the new version is to be written.
  /// As text: when the key's last version ends, if that lies so far ahead that it must have meant "still current".
  static constexpr std::string_view kStray = "_flowstone_stray";

  /// Gives a condition that is false, or else stops its statement with the message.
  using FailIf = std::function<std::string(std::string_view condition, std::string_view message)>;

  /// How a key appears in the SQL.
  struct KeySql {
    Strings aliases;     ///< One for each part. They are dbt's, which a project's strategy may use.
    std::string fields;  ///< A select list that gives the parts under those names.
    std::string match;   ///< The condition that kOld and kNew have the same key.
  };

  /// Reads the table as if it had the `retyped` columns' types already. Throws if the columns lack one of the meta
  /// columns that every snapshot has.
  History(NodeBuild& build, const Strategy& strategy, const Relation& table, Columns columns,
          const Columns& retyped = {});

  /// Replaces the SQL that the unique_key gives with that of the project's macros.
  void spell_key(KeySql key) { key_sql_ = std::move(key); }

  /// From now on, reads only the versions of the keys that a table made by sieve_sql() lists.
  void narrow(const Relation& keys);
  /// Those rows of a source whose keys such a table lists, as a query.
  std::string with_keys_in(std::string_view source, const Relation& keys) const;

  const Strategy& strategy() const { return strategy_; }
  const Key& key() const { return key_; }
  /// The table's column of this name, which it must have.
  const Column& column(std::string_view name) const { return *dialect_.find_column(columns_, name); }
  /// The condition that a `dbt_valid_to` is that of a current version. `end` defaults to the table's column.
  std::string is_current(std::string_view end = "") const;
  /// For after `from`.
  std::string current_rows() const;
  /// A query for the kStray of any key, or NULL.
  std::string stray_sql() const;
  /// Whether the project's hash has the type of the table's ids, so that a version whose id is taken can get another.
  bool can_renew_ids() const;

  struct Batch {
    std::string table;
    Columns staged;
    Columns written;  ///< The staged columns, with the types that the snapshot's table has or will have for them.
    bool renews_ids = false;     ///< What can_renew_ids() says.
    bool mends_repeats = false;  ///< Whether some key has several current versions.
    FailIf fail_if;              ///< Set where the SQL has to make its own checks, since no caller does.
    bool is_query = false;       ///< Whether `table` names a CTE, whose rows no table holds.
  };

  /// Joins the batch to the current versions, and counts the pairs as `_flowstone_pairs`. `_flowstone_new` and
  /// `_flowstone_old` are 1 where a pair has that side. Each key that the plan would have gets a row of its own.
  std::string sieve_sql(const Batch& batch) const;
  std::string plan_sql(const Batch& batch) const;
  /// Ends the versions that the rows of a plan's table replace.
  Amendment endings(std::string_view plan) const;
  /// A query for the versions that the rows of a plan's table begin.
  std::string beginnings(std::string_view plan, const Columns& written) const;

  /// The plan in the shape of dbt's `snapshot_staging_table`: an 'insert' for each version to begin, and an 'update' or
  /// a 'delete' with the id of each to end. `query` gives the batch's rows under the name `batch.table`.
  std::string changes_sql(const Batch& batch, std::string_view query) const;

 private:
  std::string name(std::string_view column) const { return dialect_.quote(this->column(column).name); }
  /// The SQL for the id that is made of two expressions.
  std::string hash(std::string_view a, std::string_view b) const;
  bool is(const Column& column, std::string_view name) const { return dialect_.same_name(column.name, name); }
  /// The expression in the type of a time column, with room for NULL.
  std::string as_time(std::string_view expression, std::string_view column) const;
  std::string key_names() const { return join(key_sql_.aliases, ", "); }
  std::string same_key(std::string_view a, std::string_view b) const;

  std::string source_rows(const Batch& batch) const;
  std::string current_versions(const Batch& batch) const;
  std::string is_deletion(const Batch& batch) const;
  std::string has_changed(const Batch& batch) const;
  std::string is_unrecorded(const Batch& batch) const;
  std::string differences(const Batch& batch) const;
  std::string lifetimes() const;
  bool is_temporal() const;
  std::string stray_end() const;
  std::string timed(const Batch& batch) const;
  std::string planned_value(const Column& column, const Batch& batch) const;
  std::string begins() const;
  std::string replaced_versions(const Batch& batch) const;

  NodeBuild& build_;
  const Dialect& dialect_;
  const Strategy& strategy_;
  const MetaNames& meta_;
  std::string whole_;  ///< All versions.
  std::string table_;  ///< Those that are compared.
  Columns columns_;
  Key key_;
  KeySql key_sql_;
};

/// The condition that `value`, which is of the type of a snapshot's `dbt_valid_to`, marks a version as current.
/// `open_end` is `dbt_valid_to_current`, or "".
std::string marks_current(const Dialect& dialect, std::string_view value, std::string_view type,
                          std::string_view open_end);

/// Throws unless the columns of the snapshot's table include the meta columns that a run needs.
void expect_meta_columns(const Dialect& dialect, const Relation& table, const Columns& columns, const MetaNames& meta,
                         bool records_deletes);

}  // namespace flowstone::snapshot
