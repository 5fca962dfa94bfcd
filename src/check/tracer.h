#pragma once

#include <map>
#include <optional>
#include <string>

#include "check/rows.h"
#include "check/trace.h"

namespace flowstone::check {

/// Traces one query. It holds what the selects of that query share.
struct Tracer : sql::Binder<Rows> {
  Tracer(const Strings& table, const Trace* full) : table(table), full(full) {}

  Rows read(const sql::Input& input) override;
  Rows evaluate(const sql::Query& query, Scope& scope) override;
  Rows combine(const sql::Query& query, const Scope& scope);
  Rows select(const sql::Query& query, Scope& scope);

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
  std::map<TermId, std::size_t> windows;  ///< For the term of each window function, the place of its step.
};

}  // namespace flowstone::check
