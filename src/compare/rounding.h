#pragma once

#include <string>
#include <string_view>

#include "compare/diff.h"
#include "compare/evaluations.h"

namespace flowstone::compare {

/// The rows that differ only because a sum of floats depends on the order of its terms. Each member is a condition on
/// a row of either side, or "" if there is no such row.
struct RoundedRows {
  /// Each of their cells is the query's, or is a number between the least and the greatest that the query may give.
  std::string equal;
  /// The last digits of a sum decide whether the query gives the row at all, or change a cell that is no number.
  std::string doubtful;
};

/// Evaluates the queries with each sum moved by as much as its rounding can amount to, and looks at the rows that the
/// diff left unmatched. Unlike a tolerance for a column, that holds for a sum whose terms nearly cancel, and for
/// whatever the query makes of it. `actual` is a source with the table's rows.
RoundedRows find_rounded_rows(const Layout& layout, Evaluations& evaluations, const Diff& diff,
                              std::string_view actual);

}  // namespace flowstone::compare
