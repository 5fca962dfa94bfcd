#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "engine/unique_key.h"
#include "materialize/snapshot/strategy.h"

namespace flowstone::snapshot {

/// A snapshot's table, and the SQL that compares it with staged rows and brings it up to date. It runs nothing.
///
/// The comparison gives a plan, which has one row for each key whose history changes: the version that would begin,
/// and the flags below. The current version ends when that one begins, so intervals never overlap.
class History {
 public:
  static constexpr std::string_view kEnds = "_flowstone_ends";      ///< 1 if the key has a version to end.
  static constexpr std::string_view kBegins = "_flowstone_begins";  ///< 1 if the new version is to be written.
  /// As text: when the key's last version ends, if that lies so far ahead that it must have meant "still current".
  static constexpr std::string_view kStray = "_flowstone_stray";

  /// Gives the SQL for the id that is made of two expressions.
  using Hash = std::function<std::string(std::string_view, std::string_view)>;

  /// Throws if the columns lack one of the meta columns that every snapshot has.
  History(const Dialect& dialect, const Strategy& strategy, const Relation& table, Columns columns);

  const Key& key() const { return key_; }
  /// The table's column of this name, which it must have.
  const Column& column(std::string_view name) const { return *dialect_.find_column(columns_, name); }
  /// The condition that a `dbt_valid_to` is that of a current version. `end` defaults to the table's column.
  std::string is_current(std::string_view end = "") const;
  /// For after `from`.
  std::string current_rows() const;
  /// A query for the kStray of any key, or NULL.
  std::string stray_sql() const;

  struct Batch {
    std::string table;
    Columns staged;
    Columns written;  ///< The same, with the types that the snapshot's table has or will have for them.
    Hash hash;
    bool renews_ids = false;     ///< Whether `hash` gives the type of the table's ids.
    bool mends_repeats = false;  ///< Whether some key has several current versions.
  };

  std::string plan_sql(const Batch& batch) const;
  /// Ends the versions that the plan replaces, in place.
  std::string update_sql(std::string_view plan) const;
  /// Copies all versions from `source`, which has the table's rows, to another table, ending those on the way.
  std::string copy_sql(std::string_view plan, std::string_view source, std::string_view copy) const;
  /// Adds the plan's versions.
  std::string insert_sql(std::string_view plan, std::string_view table, const Columns& written) const;

 private:
  std::string name(std::string_view column) const { return dialect_.quote(this->column(column).name); }
  bool is(const Column& column, std::string_view name) const;
  /// The expression in the type of a time column, with room for NULL.
  std::string as_time(std::string_view expression, std::string_view column) const;
  std::string key_fields() const;
  std::string key_names(std::string_view table = "") const;
  std::string same_key(std::string_view a, std::string_view b) const;

  std::string source_rows(const Batch& batch) const;
  std::string current_versions(const Batch& batch) const;
  std::string differences(const Batch& batch) const;
  std::string lifetimes() const;
  bool is_temporal() const;
  std::string stray_end() const;
  std::string timed(const Batch& batch) const;
  std::string planned_value(const Column& column, const Batch& batch) const;
  std::string endings(std::string_view plan) const;

  const Dialect& dialect_;
  const Strategy& strategy_;
  const MetaNames& meta_;
  std::string table_;
  Columns columns_;
  Key key_;
  Strings aliases_;  ///< Of the key's parts. They are dbt's, which a project's strategy may use.
};

}  // namespace flowstone::snapshot
