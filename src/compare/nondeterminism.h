#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/diff.h"
#include "compare/view_inliner.h"
#include "context/session.h"

namespace flowstone::compare {

/// A query as a run would send it that started so many seconds later, under another id. With 0 it is as it was given.
using Variant = std::function<std::string(std::int64_t seconds)>;
/// The variants of queries that cannot be rendered again.
std::vector<Variant> variants_of(const Session& session, const Strings& queries);

/// Finds where two evaluations of the same queries may differ, and loosens the layout by that much and no more. It
/// evaluates variants of the queries side by side, and so needs to understand none of them.
class Nondeterminism {
 public:
  /// The rows of all the `queries` belong in the table.
  Nondeterminism(Session& session, Layout& layout, const Store& store, std::vector<Variant> queries);

  /// Allows for sums, volatile cells and lists with no order. Gives the verdict if the two sources then hold the same
  /// rows, or cannot be compared. Otherwise the diff has its suspects.
  std::optional<Verdict> settle(Diff& diff, std::string_view expected, std::string_view actual);
  /// Where a query picks one of several values, a cell that differs proves nothing either way. This gives the verdict
  /// without such cells, which `measure` finds. If only they differ, it is unverifiable.
  Verdict beyond_ties(Verdict verdict, const std::function<Verdict()>& measure);
  /// Whether some cells are left out, or are compared in any order.
  bool has_excused() const { return sorts_ || !notes_.empty(); }
  /// Says which columns are compared only in part.
  const Strings& notes() const { return notes_; }

 private:
  /// The fields whose values are not the same in some sources.
  struct Unsteady {
    std::vector<std::size_t> places;
    Strings names;
    Strings uniform;  ///< Those that have one value in each source, and so differ in every row.
  };

  /// Makes one variant from the query with this index.
  using Rewrite = std::function<std::string(std::size_t query)>;

  void allow_rounding();
  bool looks_volatile() const;
  /// Each gives the reason if nothing can be compared.
  std::string allow_volatile();
  std::string mask(const Unsteady& found, const Strings& sources, std::string_view why);
  void allow_any_order();
  /// Compares the field only in the rows for which the condition holds.
  void compare_where(Field& field, std::string_view condition) const;
  /// The two halves of beyond_ties(): for rows that are picked or numbered, and for aggregates.
  Verdict beyond_tied_rows(Verdict verdict, const std::function<Verdict()>& measure);
  Verdict beyond_tied_values(Verdict verdict, const std::function<Verdict()>& measure);

  /// The query with its views written into it, if the engine takes that.
  std::string unfolded(std::size_t query, std::int64_t seconds);
  /// A source with the rows of all the queries, in the layout's columns.
  std::string source(const Rewrite& rewrite);
  /// Sources with the aggregates at their two ends. None if there are no such aggregates.
  Strings extremes(bool only_gathering);
  /// Nothing if the sources differ in their number of rows.
  std::optional<Unsteady> unsteady(const std::vector<Field>& fields, const Strings& sources) const;
  /// Compares whole rows, which costs far less than to compare each field.
  bool are_equal(const Strings& sources) const;
  Strings clock_fields(const std::string& source) const;
  std::string anchor(const Strings& names) const;

  Session& session_;
  Layout& layout_;
  const Store& store_;
  const Comparer& comparer_;
  const SqlSyntax syntax_;
  const std::vector<Variant> queries_;
  ViewInliner inliner_;
  std::vector<std::optional<bool>> unfolds_;        ///< For each query, whether the engine takes it with its views.
  std::vector<Columns> given_;                      ///< The columns of each query, once they are needed.
  std::array<std::optional<Strings>, 2> extremes_;  ///< What extremes() gave, by its argument.
  int masks_ = 0;
  bool sorts_ = false;
  bool trusts_order_ = true;  ///< Whether no subquery is ordered for an aggregate's sake.
  Strings notes_;
};

}  // namespace flowstone::compare
