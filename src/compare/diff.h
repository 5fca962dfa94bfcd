#pragma once

#include <string>
#include <string_view>

#include "compare/layout.h"

namespace flowstone::compare {

/// The rows in which a table and its query differ. They stay in the database, in temporary tables if the user may make
/// any.
class Diff {
 public:
  /// What a repair writes. With the pending rows go the extra ones that the next run would delete.
  struct Scope {
    bool pending = false;
    bool extra = false;
  };

  explicit Diff(const Layout& layout) : layout_(layout), db_(layout.db) {}

  /// Reads each side once and stores nothing. False if they hold the same rows.
  bool suspect(std::string_view expected, std::string_view actual);
  /// Copies the rows of each side that suspect() could not clear.
  void gather(std::string_view expected, std::string_view actual);
  /// Whether the table still has the rows that gather() copied.
  bool is_current(std::string_view actual) const;
  /// Tells the kind of each row that has no match. It is pending if `next`, the table as it is about to be, has that
  /// put right, or if the query `excused` gives its identity. Either may be "".
  void classify(std::string_view next, std::string_view excused = "");
  Verdict verdict() const;
  /// For a few of the different rows: the key, and each of these fields that differs, as the table and the query have
  /// it.
  Strings examples(const std::vector<Verdict::Tally>& columns) const;
  /// From the next classify() on, the rows that meet the condition count as matched. A repair leaves them as they are.
  void set_aside(std::string_view condition) { counted_ += fmt::format(" and not ({})", condition); }
  /// A query for the value of an expression in each row of either side that has no match.
  std::string of_unmatched(std::string_view expression) const;

  /// A text that is the same for two sources if they hold the same rows.
  std::string checksum(std::string_view source) const;
  /// A query for the identities whose rows are not the same in the two sources.
  std::string changed_between(std::string_view a, std::string_view b) const;
  /// How many of the pending rows have an identity that the source lacks.
  std::int64_t pending_outside(std::string_view source) const;

  /// Whether a row of the query that a repair would add may be the new version of an extra row, which would stay.
  /// `declared` is the model's `unique_key`, which may tell where the strategy or the engine goes by another key.
  bool could_double(const Key& declared, bool pending_extra_stay) const;
  /// Whether a different row shares its key with other rows, so that it is not known which of them it replaces.
  bool differs_in_a_group() const;
  bool has_pending_extra() const;

  // A repair takes out the table's rows whose identity touched() gives, and puts in those of the next two queries.
  std::string touched(Scope scope) const;
  std::string kept(Scope scope) const;
  std::string added(Scope scope) const;
  /// A query for the table's rows that have such an identity, as gather() saw them.
  std::string replaced(Scope scope) const;
  /// A query for the table's extra rows.
  std::string extra() const;

 private:
  /// A query for the values of `group` whose rows differ.
  std::string unequal(const std::string& group, std::string_view a, std::string_view b) const;
  std::string all_rows(std::string_view next) const;
  std::string with_float_classes(std::string rows) const;
  std::string rows_of(std::string_view table, int side, std::string_view condition) const;
  std::string paired(std::string_view cells, std::string_view condition) const;
  bool any(std::string_view query) const;
  void add_samples(Verdict& verdict, std::string_view kind) const;
  void add_columns(Verdict& verdict) const;

  const Layout& layout_;
  Executor& db_;
  std::string suspects_;  ///< A condition.
  std::string counted_;   ///< The conditions that leave out the rows that are set aside, each after `and`.
  // Sources.
  std::string expected_;
  std::string actual_;
  std::string open_;  ///< The identities to look at.
  /// A row for each that has no match: its `side`, `line`, `id`, `place` among those of its identity, `kind` and
  /// whether it is `pending`. A row that differs is there twice, with one `place`.
  std::string unmatched_;
};

}  // namespace flowstone::compare
