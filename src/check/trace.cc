#include "check/trace.h"

#include <algorithm>

#include "check/tracer.h"

namespace flowstone::check {

using sql::Query;

Rows Tracer::evaluate(const Query& query, Scope& scope) {
  Rows rows = query.branches.empty() ? select(query, scope) : combine(query, scope);
  const bool only_sorts = !query.order.empty() && std::ranges::none_of(query.order, &sql::Sort::fills);
  if (only_sorts && !query.is_limited() && query.first_by.empty()) {
    rows.steps.insert(out.steps.size());
    out.steps.push_back({.kind = Step::Kind::kOrder, .cte = lower(scope.cte)});
  }
  return rows;
}

Rows Tracer::read(const sql::Input& input) {
  const std::size_t parts = input.path.size();
  const std::string name = lower(parts == 0 ? input.alias + "()" : input.path.back());
  const std::string schema = parts > 1 ? lower(input.path[parts - 2]) : "";
  Rows rows;
  rows.reads_stored = name == table.back() && (parts == 1 || schema == table.front());
  rows.rest = {rows.reads_stored ? kStoredColumns : kInputColumns};
  if (!rows.reads_stored) rows.tables.insert(parts > 1 ? concat({schema, ".", name}) : name);
  out.is_filtered |= rows.reads_stored;
  return rows;
}

Rows Tracer::combine(const Query& query, const Scope& scope) {
  std::vector<Rows> branches;
  for (const Query& branch : query.branches) branches.push_back(rows_of(branch, scope));
  const bool has_stored = std::ranges::any_of(branches, &Rows::is_stored);
  const auto first = std::ranges::find_if_not(branches, &Rows::is_stored);
  Rows rows = first == branches.end() ? branches[0] : *first;
  rows.grouping.reset();
  if (query.kind == Query::Kind::kExcept) {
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

Trace trace(const Query& query, const Strings& table, bool case_sensitive, const Trace* full,
            const std::vector<const Query*>& probes) {
  Tracer tracer(table, full);
  Scope around(case_sensitive);
  const Rows rows = tracer.rows_of(query, around);
  const bool is_filtered = tracer.out.is_filtered || rows.is_batch;
  around.add_cte(kResult, {{rows.columns, {kInputColumns}}});
  for (const Query* probe : probes) tracer.out.probes.push_back(tracer.rows_of(*probe, around).columns.at(0).second);
  Trace out = std::move(tracer.out);
  out.is_filtered = is_filtered;
  out.origin = {rows.tables, rows.passed};
  out.filters = rows.filters;
  out.standing = rows.standing;
  out.compared = rows.compared;
  for (const auto& [name, id] : rows.columns) {
    out.columns.emplace(lower(name), id);
    out.result.insert(id);
  }
  std::vector<Step> steps;
  for (const std::size_t step : rows.steps) steps.push_back(std::move(out.steps[step]));
  out.steps = std::move(steps);
  return out;
}

}  // namespace flowstone::check
