#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "lineage/tracer.h"

namespace flowstone::lineage {
namespace {

using sql::Query;

constexpr std::string_view kUnknownPlaces = "it is matched by its place among columns that are not all known";

bool is_same(const Trace& a, const Trace& b) { return a.origins == b.origins && a.untraced == b.untraced; }

}  // namespace

Origin Table::origin(std::string_view column) const {
  return {node, node != nullptr ? std::string(column) : concat({name, ".", column})};
}

Trace unlisted(const std::vector<Carried>& rest, std::string_view name) {
  std::vector<Trace> traces;
  for (const Carried& value : rest) {
    traces.push_back(value);
    if (value.table) traces.back().origins[value.table->origin(name)] |= Trace::kReaches;
  }
  if (traces.empty()) return untraced(fmt::format("it is not known what `{}` means", name));
  const bool agree = std::ranges::all_of(traces, [&](const Trace& trace) { return is_same(trace, traces[0]); });
  return agree ? traces[0]
               : untraced(fmt::format("`{}` may belong to several inputs, whose columns are not known", name));
}

sql::ValueId Tracer::keep(Carried value) {
  values_.push_back(std::move(value));
  return values_.size() - 1;
}

std::vector<Carried> Tracer::rest_of(const sql::Result& result) const {
  std::vector<Carried> rest;
  for (const sql::ValueId id : result.rest) rest.push_back(at(id));
  return rest;
}

Trace Tracer::whole(const sql::Result& result) const {
  Trace trace;
  for (const auto& column : result.columns) trace.add(at(column.second));
  for (const sql::ValueId id : result.rest)
    trace.add(at(id).table ? untraced("it reads all of a table whose columns are not known") : trace_at(id));
  return trace;
}

Rows Tracer::named(Rows rows, const Strings& names) const {
  if (names.empty() || !rows.columns.empty() || rows.rest.size() != 1 || at(*rows.rest.begin()).table)
    return renamed(std::move(rows), names);
  for (const std::string& name : names) rows.columns.emplace_back(name, *rows.rest.begin());
  rows.rest.clear();
  return rows;
}

Rows Tracer::read(const sql::Input& input) {
  Table table = rules.resolve(input.path);
  Rows rows;
  for (const std::string& name : table.columns)
    rows.columns.emplace_back(name, keep(Trace{{{table.origin(name), Trace::kReaches}}}));
  table.columns.clear();
  if (table.is_open) rows.rest.insert(keep(Carried{.table = std::move(table)}));
  return rows;
}

Rows Tracer::evaluate(const Query& query, Scope& scope) {
  if (query.kind == Query::Kind::kSelect) return trace_select(*this, query, scope);
  if (query.kind != Query::Kind::kUnknown) return combine(query, scope);
  const Trace trace = untraced(fmt::format("it has what the database calls `{}`", query.unknown));
  return {{.rest = {keep(trace)}}, trace};
}

/// A recursive one is evaluated until it gains no origin.
Rows Tracer::rows_of_cte(const sql::Definition& definition, Scope& scope) {
  const Query& query = definition.query[0];
  const bool recurs = definition.recursive && !query.branches.empty();
  Rows rows = named(
      rows_of(recurs ? Query{.kind = Query::Kind::kUnion, .with = query.with, .branches = {query.branches[0]}} : query,
              scope),
      definition.columns);
  for (bool grows = recurs; grows;) {
    scope.add_cte(definition.name, rows);
    Rows next = named(rows_of(query, scope), definition.columns);
    const auto is_kept = [&](const auto& a, const auto& b) { return is_same(at(a.second), at(b.second)); };
    grows = next.columns.size() == rows.columns.size() &&
            (!std::ranges::equal(next.columns, rows.columns, is_kept) || next.rows.origins != rows.rows.origins);
    rows = std::move(next);
  }
  return rows;
}

void Tracer::add_by_name(Rows& rows, const Rows& branch) {
  std::map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < rows.columns.size(); ++i) places.emplace(fold(rows.columns[i].first), i);
  for (const auto& [name, value] : branch.columns) {
    const auto [place, is_new] = places.emplace(fold(name), rows.columns.size());
    if (is_new) rows.columns.emplace_back(name, value);
    Trace trace = at(rows.columns[place->second].second);
    trace.add(at(value));
    rows.columns[place->second].second = keep(std::move(trace));
  }
  if (rows.rest.empty() && branch.rest.empty()) return;
  const Trace unknown = untraced("a branch of its union has columns that are not known");
  for (auto& column : rows.columns) {
    Trace trace = at(column.second);
    trace.add(unknown);
    column.second = keep(std::move(trace));
  }
  rows.rest = {keep(unknown)};
}

void Tracer::add_by_place(Rows& rows, const Rows& branch) {
  // A list of values gives each column the same origins, which are none.
  const bool is_uniform = branch.columns.empty() && whole(branch).origins.empty() && whole(branch).untraced.empty();
  if (is_uniform) return;
  const bool is_known = rows.rest.empty() && branch.rest.empty() && rows.columns.size() == branch.columns.size();
  for (std::size_t i = 0; i < rows.columns.size(); ++i) {
    Trace trace = at(rows.columns[i].second);
    trace.add(is_known ? trace_at(branch.columns[i].second) : untraced(std::string(kUnknownPlaces)));
    rows.columns[i].second = keep(std::move(trace));
  }
  if (!rows.rest.empty()) rows.rest = {keep(untraced(std::string(kUnknownPlaces)))};
}

Rows Tracer::combine(const Query& query, const Scope& scope) {
  Rows rows = rows_of(query.branches.at(0), scope);
  for (const Query& other : std::span(query.branches).subspan(1)) {
    const Rows branch = rows_of(other, scope);
    rows.rows.add(branch.rows);
    if (query.kind == Query::Kind::kUnion) {
      query.by_name ? add_by_name(rows, branch) : add_by_place(rows, branch);
    } else {
      rows.rows.add_as(whole(rows), kFilters);
      rows.rows.add_as(whole(branch), kFilters);
    }
  }
  if (query.distinct) rows.rows.add_as(whole(rows), kGroups);
  if (query.order.empty()) return rows;
  // Its `order by` sees the result as a select sees its one input.
  Scope around(&scope);
  around.add_cte("united", rows);
  const Query sorted{
      .columns = {{.kind = sql::Expression::Kind::kStar}}, .from = {{.path = {"united"}}}, .order = query.order};
  rows.rows = rows_of(sorted, around).rows;
  return rows;
}

TracedQuery trace_query(const sql::Query& query, const Strings& names, const Rules& rules) {
  Tracer tracer(rules);
  const Rows rows = tracer.rows_of(query, Tracer::Scope(rules.case_sensitive));
  TracedQuery traced{{.rows = rows.rows}, tracer.rest_of(rows)};
  const bool has_places = rows.rest.empty() && names.size() == rows.columns.size();
  const bool has_unnamed = std::ranges::any_of(rows.columns, [](const auto& column) { return column.first.empty(); });
  if (names.empty() || has_places) {
    for (std::size_t i = 0; i < rows.columns.size(); ++i) {
      const auto& [name, value] = rows.columns[i];
      if (has_places || !name.empty()) traced.columns.push_back({tracer.at(value), has_places ? names[i] : name});
    }
    if (!has_places && has_unnamed) traced.rest = {{untraced("the database makes up its name")}};
    return traced;
  }
  std::map<std::string, sql::ValueId> listed;
  for (const auto& [name, value] : rows.columns) listed.emplace(tracer.fold(name), value);
  for (const std::string& name : names) {
    const auto found = listed.find(tracer.fold(name));
    const Trace other = has_unnamed ? untraced("the database makes up its name") : unlisted(traced.rest, name);
    traced.columns.push_back({found != listed.end() ? tracer.trace_at(found->second) : other, name});
  }
  traced.rest.clear();
  return traced;
}

}  // namespace flowstone::lineage
