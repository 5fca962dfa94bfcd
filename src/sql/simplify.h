#pragma once

#include "sql/tree.h"

namespace flowstone::sql {

/// The query in the few forms that an analysis of where its rows and values come from has to know. It is not for
/// printing. Throws for an unknown node, and names it.
///
/// - Functions have their names in lower case. An aggregate's `filter` and `order by` are its first arguments.
/// - `between` is two comparisons, `not in` is `not` of `in`, and `is not distinct from` is `=`.
/// - `a < any (...)` compares with `max` of the subquery, and `a > any (...)` with `min`.
/// - A pivot is a subquery with `group by`. An unpivot and an array join are their input.
Query simplify(Query query);

}  // namespace flowstone::sql
