#include "compare/evaluations.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compare/variants.h"
#include "engine/inspector.h"
#include "jinja/ops.h"

namespace flowstone::compare {

std::vector<Variant> variants_of(const Session& session, const Strings& queries) {
  std::vector<Variant> variants;
  for (const std::string& query : queries) {
    variants.emplace_back([&session, query](std::int64_t seconds) {
      return in_later_run(query, session.runtime().invocation, seconds, session.dialect().traits().syntax);
    });
  }
  return variants;
}

Evaluations::Evaluations(Session& session, const Layout& layout, std::vector<Variant> queries)
    : session_(session),
      layout_(layout),
      comparer_(layout.comparer),
      syntax_(layout.dialect.traits().syntax),
      queries_(std::move(queries)),
      inliner_(session, comparer_, syntax_),
      inlines_(queries_.size()) {}

bool Evaluations::looks_volatile() const {
  return std::ranges::any_of(
      queries_, [&](const Variant& query) { return draws(query(0), syntax_) || query(kFarAhead) != query(0); });
}

std::string Evaluations::inlined(std::size_t query, std::int64_t seconds) {
  const auto with_views = [&](std::int64_t later) {
    return inliner_.inline_views(queries_[query](later), [&](std::string_view view) {
      return in_later_run(view, session_.runtime().invocation, later, syntax_);
    });
  };
  std::optional<bool>& inlines = inlines_[query];
  // A view may use names or rights that only it has.
  if (!inlines) inlines = with_views(0) != queries_[query](0) && comparer_.accepts(layout_.db, with_views(kFarAhead));
  return *inlines ? with_views(seconds) : queries_[query](seconds);
}

std::string Evaluations::source(std::int64_t seconds) {
  const Dialect& dialect = layout_.dialect;
  Strings parts;
  for (std::size_t i = 0; i < queries_.size(); ++i) {
    if (given_.size() == i) given_.push_back(dialect.inspector().describe(layout_.db, in_brackets(queries_[i](0))));
    Strings cells;
    for (const Column& column : layout_.columns) {
      const Column* own = dialect.find_column(given_[i], column.name);
      const std::string name = dialect.quote(column.name);
      cells.push_back(own == nullptr ? fmt::format("{} as {}", comparer_.blank(column.type), name)
                      : own->type == column.type
                          ? name
                          : fmt::format("cast(_flowstone_rows.{0} as {1}) as {0}", name, column.type));
    }
    parts.push_back(
        fmt::format("select {} from {} as _flowstone_rows", join(cells, ", "), in_brackets(inlined(i, seconds))));
  }
  return in_brackets(join(parts, "\nunion all\n"));
}

const Strings& Evaluations::extremes(bool only_gathering) {
  std::optional<Strings>& known = extremes_.at(only_gathering ? 1 : 0);
  if (known) return *known;
  Strings ends;
  for (const End end : {End::kLow, End::kHigh})
    ends.push_back(with_aggregates_at(end, only_gathering, source(), comparer_, syntax_));
  return known.emplace(ends[0] != ends[1] && accepts(ends[1]) ? std::move(ends) : Strings{});
}

bool Evaluations::accepts(const std::string& source) const {
  return comparer_.accepts(layout_.db, "select * from " + source);
}

bool Evaluations::has_ordered_subquery() {
  for (std::size_t i = 0; i < queries_.size(); ++i) {
    if (orders_a_subquery(inlined(i, 0), syntax_)) return true;
  }
  return false;
}

bool Evaluations::is_sum(std::string_view column) {
  while (sums_.size() < queries_.size()) sums_.push_back(find_sums(session_, inliner_, queries_[sums_.size()](0)));
  return std::ranges::any_of(sums_, [&](const Sums& sums) { return sums.has(column); });
}

bool Evaluations::are_equal(const Strings& sources) const {
  Strings sides;
  for (const std::string& source : sources)
    sides.push_back(fmt::format("select count(*), sum({}) from {}", layout_.digest(), source));
  const std::vector<jinja::Values> rows = layout_.db.lookup(join(sides, "\nunion all\n"));
  return std::ranges::all_of(rows, [&](const jinja::Values& row) {
    return jinja::equal(row[0], rows[0][0]) && jinja::equal(row[1], rows[0][1]);
  });
}

std::optional<Unsteady> Evaluations::unsteady(const std::vector<Field>& fields, const Strings& sources) const {
  Unsteady found;
  if (fields.empty()) return found;
  // Floats that were added up are compared as such, since hashes of them would differ by rounding.
  Strings hashes;
  Strings floats;
  for (const Field& field : fields) {
    hashes.push_back(comparer_.hash(field.is_rounded() ? Columns{} : Columns{field.value}));
    floats.push_back(field.is_rounded() ? field.value.name : "0");
  }
  const std::string list = comparer_.list_of(layout_.dialect.nullable(layout_.dialect.type_name(SeedType::kFloat)));
  Strings sides;
  for (const std::string& source : sources) {
    sides.push_back(
        fmt::format("select {} as _flowstone_side, {} as _flowstone_cells, cast({} as {}) as _flowstone_floats from {}",
                    sides.size(), list_text(hashes), list_text(floats), list, source));
  }
  const std::string cells = comparer_.spread(
      "_flowstone_side",
      {{numbers(1, fields.size()), "place"}, {"_flowstone_cells", "cell"}, {"_flowstone_floats", "amount"}},
      in_brackets(join(sides, "\nunion all\n")));
  // In one statement, all see the same rows of a table that is being written.
  const std::vector<jinja::Values> rows = layout_.db.lookup(
      fmt::format("select count(*), sum(cell), sum({0}), sum(abs({0})), min(cell) = max(cell) from (\n{1}\n) group by "
                  "place, _flowstone_side order by place",
                  "case when abs(amount) < 1e300 then amount else 0e0 end", cells));
  if (!rows.empty() && rows.size() != fields.size() * sources.size()) return std::nullopt;
  for (std::size_t place = 0; place * sources.size() < rows.size(); ++place) {
    const jinja::Values& first = rows[place * sources.size()];
    bool is_same = true;
    bool is_uniform = !fields[place].is_rounded();
    for (std::size_t side = 0; side < sources.size(); ++side) {
      const jinja::Values& row = rows[(place * sources.size()) + side];
      if (!jinja::equal(first[0], row[0])) return std::nullopt;
      is_same &= jinja::equal(first[1], row[1]) && std::abs(first[2].as_float() - row[2].as_float()) <=
                                                       fields[place].tolerance * (first[3].as_float() + 1);
      is_uniform &= row[4].truthy();
    }
    if (is_same) continue;
    found.places.push_back(place);
    found.names.push_back(fields[place].name);
    if (is_uniform) found.uniform.push_back(fields[place].name);
  }
  return found;
}

}  // namespace flowstone::compare
