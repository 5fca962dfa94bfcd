#include "check/trace.h"

#include <algorithm>

#include "check/tracer.h"

namespace flowstone::check {

using outline::Expression;
using outline::Input;
using outline::Query;

Rows Tracer::rows_of(const Query& query, const Scope* outer, const std::string& cte) {
  Scope scope{outer, cte};
  for (const Expression& scalar : query.scalars) {
    Scope own{&scope, cte};
    Query alone;
    alone.columns.push_back(scalar);
    const Rows rows = select(alone, own);
    if (!rows.columns.empty()) scope.scalars[scalar.alias] = rows.columns[0].second;
  }
  for (const Input& input : query.ctes) {
    scope.cte = input.alias;
    Rows rows = rows_of(input, scope);
    scope.ctes[input.alias] = std::move(rows);
  }
  scope.cte = cte;
  Rows rows = query.branches.empty() ? select(query, scope) : combine(query, scope);
  if (!query.order.empty() && !query.limited && query.first_by.empty()) {
    rows.steps.insert(out.steps.size());
    out.steps.push_back({.kind = Step::Kind::kOrder, .cte = cte});
  }
  return rows;
}

Rows Tracer::rows_of(const Input& input, const Scope& scope) {
  Rows rows;
  const std::size_t parts = input.path.size();
  if (!input.query.empty()) {
    rows = rows_of(input.query[0], &scope, scope.cte);
  } else if (const Rows* cte = parts == 1 ? scope.find_cte(input.path[0]) : nullptr) {
    rows = *cte;
  } else if (parts > 0 && input.path.back() == table.back() && (parts == 1 || input.path[parts - 2] == table.front())) {
    rows.open_stored = rows.reads_stored = out.is_filtered = true;
  } else {
    rows.open = true;
    rows.tables.insert(parts == 0 ? input.alias + "()"
                                  : (parts > 1 ? input.path[parts - 2] + "." : "") + input.path.back());
  }
  for (std::size_t i = 0; i < std::min(input.columns.size(), rows.columns.size()); ++i)
    rows.columns[i].first = input.columns[i];
  return rows;
}

Rows Tracer::combine(const Query& query, const Scope& scope) {
  std::vector<Rows> branches;
  for (const Query& branch : query.branches) branches.push_back(rows_of(branch, &scope, scope.cte));
  const bool has_stored = std::ranges::any_of(branches, &Rows::is_stored);
  const auto first = std::ranges::find_if_not(branches, &Rows::is_stored);
  Rows rows = first == branches.end() ? branches[0] : *first;
  rows.grouping.reset();
  if (query.subtracts) {
    rows.compared |= has_stored;
    if (has_stored) mark(rows, &Step::compared);
    return rows;
  }
  for (const Rows& branch : branches) {
    rows.absorb(branch);
    add_passed(rows, branch.passed, "or");
    for (std::size_t i = 0; i < std::min(rows.columns.size(), branch.columns.size()) && !branch.is_stored(); ++i) {
      const TermId own = rows.columns[i].second;
      const TermId other = branch.columns[i].second;
      if (own != other && out.terms[own].reads_row && out.terms[other].reads_row) out.terms.equate(own, other);
    }
  }
  if (has_stored) {
    mark(rows, &Step::merged);
    rows.is_batch = false;
    rows.filters.clear();
    rows.passed.reset();
  }
  return rows;
}

Trace trace(const Query& query, const Strings& table, const Trace* full, const std::vector<Query>& probes) {
  Tracer tracer{table, full};
  const Rows rows = tracer.rows_of(query, nullptr, "");
  const bool is_filtered = tracer.out.is_filtered || rows.is_batch;
  Scope around;
  around.ctes[std::string(kResult)] = {.columns = rows.columns, .open = true};
  for (const Query& probe : probes)
    tracer.out.probes.push_back(tracer.rows_of(probe, &around, "").columns.at(0).second);
  Trace out = std::move(tracer.out);
  out.is_filtered = is_filtered;
  out.origin = {rows.tables, rows.passed};
  out.filters = rows.filters;
  out.standing = rows.standing;
  out.compared = rows.compared;
  for (const auto& [name, id] : rows.columns) {
    out.columns.emplace(name, id);
    out.result.insert(id);
  }
  std::vector<Step> steps;
  for (const std::size_t step : rows.steps) steps.push_back(std::move(out.steps[step]));
  out.steps = std::move(steps);
  return out;
}

}  // namespace flowstone::check
