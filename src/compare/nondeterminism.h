#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/diff.h"
#include "compare/masks.h"

namespace flowstone::compare {

/// Finds where two evaluations of the same queries may differ, and loosens the comparison by that much and no more. It
/// evaluates variants of the queries side by side, and so needs to understand none of them.
class Nondeterminism {
 public:
  /// Compares the two sides again, as far as the layout and the diff now ask for.
  using Measure = std::function<Verdict()>;

  /// The rows of all the `queries` belong in the table.
  Nondeterminism(Session& session, Layout& layout, const Store& store, std::vector<Variant> queries);

  /// Allows for sums, volatile cells and lists with no order. Gives the verdict if the two sources then hold the same
  /// rows, or cannot be compared. Otherwise the diff has its suspects.
  std::optional<Verdict> settle(Diff& diff, std::string_view expected, std::string_view actual);
  /// Takes out of a verdict the differences that prove nothing: where a sum may round either way, or a query picks one
  /// of several values. If only such picks differ, the table is unverifiable. The diff has classified its rows.
  Verdict without_chance(Verdict verdict, Diff& diff, const Measure& measure);
  /// Whether some cells are left out, or are compared in any order.
  bool has_excused() const { return sorts_ || !masks_.notes.empty(); }
  /// Says which columns are compared only in part.
  const Strings& notes() const { return masks_.notes; }

 private:
  void allow_rounding();
  /// Gives the reason if nothing can be compared.
  std::string allow_volatile();
  void allow_any_order();
  /// Leaves out the rows that a query picks or numbers among ties.
  Verdict without_tied_rows(Verdict verdict, const Measure& measure);
  /// Leaves out the cells in which an aggregate picks one of several values.
  Verdict without_tied_values(Verdict verdict, const Measure& measure);
  Strings clock_fields(const std::string& source) const;

  Layout& layout_;
  const Store& store_;
  const Comparer& comparer_;
  const SqlSyntax syntax_;
  Evaluations evaluations_;
  Masks masks_;
  bool sorts_ = false;
  bool trusts_order_ = true;  ///< Whether no subquery is ordered for an aggregate's sake.
};

}  // namespace flowstone::compare
