#pragma once

#include <map>
#include <optional>
#include <string>

#include "check/rows.h"
#include "check/trace.h"

namespace flowstone::check {

/// What the selects of one query share.
struct Tracer {
  Rows rows_of(const outline::Query& query, const Scope* outer, const std::string& cte);
  Rows rows_of(const outline::Input& input, const Scope& scope);
  Rows combine(const outline::Query& query, const Scope& scope);
  /// Of a query that is one select, whose CTEs are in the scope.
  Rows select(const outline::Query& query, Scope& scope);

  /// Joins a condition to those that the rows have passed. `link` is `and` or `or`.
  void add_passed(Rows& rows, std::optional<TermId> condition, const std::string& link) {
    if (!condition || rows.passed == condition) return;
    rows.passed = rows.passed ? out.terms.add({Term::Kind::kCall, link, {*rows.passed, *condition}}) : *condition;
  }

  void mark(const Rows& rows, bool Step::*flag) {
    for (const std::size_t step : rows.steps) out.steps[step].*flag = true;
  }

  const Strings& table;
  const Trace* full;
  Trace out;
  std::map<TermId, std::size_t> windows;  ///< The step that gives each.
};

}  // namespace flowstone::check
