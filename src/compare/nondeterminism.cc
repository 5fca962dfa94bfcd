#include "compare/nondeterminism.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <set>
#include <thread>
#include <utility>

#include "compare/sums.h"
#include "compare/variants.h"
#include "engine/inspector.h"
#include "jinja/ops.h"

namespace flowstone::compare {
namespace {

constexpr std::string_view kVolatile = "changes on each evaluation";
constexpr std::string_view kTied = "may be any of several values";
/// Each column that is compared only in part adds two joins to every statement.
constexpr std::size_t kMostMasks = 64;

std::string list_text(const Strings& elements) { return fmt::format("[{}]", join(elements, ", ")); }

}  // namespace

std::vector<Variant> variants_of(const Session& session, const Strings& queries) {
  std::vector<Variant> variants;
  for (const std::string& query : queries) {
    variants.emplace_back([&session, query](std::int64_t seconds) {
      return in_later_run(query, session.runtime().invocation, seconds, session.dialect().traits().syntax);
    });
  }
  return variants;
}

Nondeterminism::Nondeterminism(Session& session, Layout& layout, const Store& store, std::vector<Variant> queries)
    : session_(session),
      layout_(layout),
      store_(store),
      comparer_(layout.comparer),
      syntax_(layout.dialect.traits().syntax),
      queries_(std::move(queries)),
      inliner_(session, comparer_, syntax_),
      unfolds_(queries_.size()) {}

std::optional<Verdict> Nondeterminism::settle(Diff& diff, std::string_view expected, std::string_view actual) {
  allow_rounding();
  // The rest costs more evaluations, which a table that matches can do without.
  const std::string strict = looks_volatile() ? "" : layout_.digest();
  if (!strict.empty() && !diff.suspect(expected, actual)) return Verdict{};
  for (std::size_t i = 0; i < queries_.size(); ++i) trusts_order_ &= !orders_a_subquery(unfolded(i, 0), syntax_);
  // A list's order may differ between two evaluations, and must not be taken for a volatile value.
  if (trusts_order_) allow_any_order();
  if (std::string why = allow_volatile(); !why.empty()) return unverifiable(std::move(why));
  if (layout_.digest() != strict && !diff.suspect(expected, actual)) return Verdict{};
  return std::nullopt;
}

Verdict Nondeterminism::beyond_ties(Verdict verdict, const std::function<Verdict()>& measure) {
  if (verdict.has_drift()) verdict = beyond_tied_rows(std::move(verdict), measure);
  if (!verdict.has_drift() || verdict.status == Status::kUnverifiable) return verdict;
  return beyond_tied_values(std::move(verdict), measure);
}

Verdict Nondeterminism::beyond_tied_rows(Verdict verdict, const std::function<Verdict()>& measure) {
  Strings sources = {source([&](std::size_t i) { return unfolded(i, 0); })};
  const auto add = [&](std::string variant) {
    if (variant != sources[0] && comparer_.accepts(layout_.db, "select * from " + variant))
      sources.push_back(std::move(variant));
  };
  const auto rows_that_differ = [&] {
    Strings sides;
    for (const std::string& rows : sources) {
      sides.push_back(fmt::format("select {} as _flowstone_side, {} as _flowstone_row, {} as _flowstone_cells from {}",
                                  sides.size(), anchor({}), layout_.digest(), rows));
    }
    return fmt::format(
        "select _flowstone_row as _flowstone_mark from (\n{}\n) group by _flowstone_row, _flowstone_cells having "
        "count(distinct _flowstone_side) < {}",
        join(sides, "\nunion all\n"), sides.size());
  };
  add(with_row_numbers_at(End::kLow, sources[0], syntax_));
  for (const std::string_view direction : {"asc", "desc"})
    add(with_ties_broken(fmt::format("{} {}", comparer_.whole_row(), direction), sources[0], syntax_));
  if (sources.size() == 1 || layout_.db.lookup(rows_that_differ() + " limit 1").empty()) return verdict;

  if (!layout_.key.empty() && layout_.fields.size() <= kMostMasks) {
    // This end comes only now, since it also differs for rows that are equal in every column.
    add(with_row_numbers_at(End::kHigh, sources[0], syntax_));
    const std::string table =
        comparer_.hold(layout_.db, fmt::format("_flowstone_tied_{}", ++masks_), rows_that_differ());
    const std::string is_certain = fmt::format("{} not in (select _flowstone_mark from {})", anchor({}), table);
    for (Field& field : layout_.fields) {
      const auto reads_it = [&](const KeyPart& part) { return std::ranges::count(part.reads, field.name) > 0; };
      if (std::ranges::none_of(layout_.key, reads_it)) compare_where(field, is_certain);
    }
    notes_.emplace_back("The rows that the query picks or numbers among ties are left out.");
    const std::int64_t tied = layout_.db.lookup("select count(*) from " + table).at(0).at(0).as_int();
    // Another pick may also pass a filter that this one does not, or have another key.
    if (Verdict certain = measure(); certain.different > 0 || std::max(certain.missing, certain.extra) > tied)
      return certain;
  }
  verdict.status = Status::kUnverifiable;
  verdict.reason =
      "the query picks or numbers rows by an order that has ties, so either side may be right. More columns in that "
      "`order by` would settle it";
  return verdict;
}

Verdict Nondeterminism::beyond_tied_values(Verdict verdict, const std::function<Verdict()>& measure) {
  const Strings ends = extremes(false);
  if (ends.empty()) return verdict;
  const std::string strict = layout_.digest();
  if (!trusts_order_) allow_any_order();
  const std::optional<Unsteady> found = unsteady(layout_.fields, ends);
  const Strings names = found ? found->names : Strings{};
  if (found && mask(*found, ends, kTied).empty()) {
    if (layout_.digest() == strict) return verdict;
    if (Verdict certain = measure(); certain.has_drift()) return certain;
  }
  verdict.status = Status::kUnverifiable;
  verdict.reason = fmt::format(
      "it differs only where an aggregate goes by the order of its rows{}, so either side may be right. An `order by` "
      "with no ties in the aggregate would settle it",
      names.empty() ? "" : fmt::format(" (in {})", join(names, ", ")));
  return verdict;
}

void Nondeterminism::allow_rounding() {
  if (!layout_.has_floats()) return;
  std::vector<Sums> sums;
  for (const Variant& query : queries_) sums.push_back(find_sums(session_, inliner_, query(0)));
  for (Field& field : layout_.fields) {
    const bool by_engine = std::ranges::count(store_.summed, field.name) > 0;
    if (by_engine || std::ranges::any_of(sums, [&](const Sums& found) { return found.has(field.name); }))
      layout_.allow_rounding(field, by_engine);
  }
}

bool Nondeterminism::looks_volatile() const {
  return std::ranges::any_of(
      queries_, [&](const Variant& query) { return draws(query(0), syntax_) || query(kFarAhead) != query(0); });
}

std::string Nondeterminism::allow_volatile() {
  const std::string now = source([&](std::size_t i) { return unfolded(i, 0); });
  // Where the time also chooses rows, a smaller step may leave them the same.
  for (const std::int64_t seconds : {kFarAhead, std::int64_t{1}, std::int64_t{0}}) {
    Strings sources = {now, source([&](std::size_t i) { return unfolded(i, seconds); })};
    for (const End end : {End::kLow, End::kHigh}) {
      std::string drawn = with_draws_at(end, sources[1], syntax_);
      if (drawn != sources[1]) sources.push_back(std::move(drawn));
    }
    const bool differs = std::ranges::any_of(sources, [&](const std::string& text) { return text != now; });
    std::optional<Unsteady> found = !differs && are_equal(sources) ? Unsteady{} : unsteady(layout_.fields, sources);
    // Threads that race for `any` give other values each time too. Those are ties, and must not be left out here.
    if (found && !found->names.empty() && !extremes(false).empty()) {
      for (std::string& text : sources) text = with_aggregates_at(End::kLow, false, text, comparer_, syntax_);
      sources[0] = extremes(false)[0];
      found = unsteady(layout_.fields, sources);
    }
    if (!found) continue;
    if (std::string why = mask(*found, sources, kVolatile); !why.empty()) return why;
    for (const std::string& name : clock_fields(now)) layout_.leave_out(name, kVolatile);
    return layout_.obstacle();
  }
  return "the query gives a different number of rows each time";
}

/// A list or a text has no order of its own if the two ends differ in it, and agree once it is sorted.
void Nondeterminism::allow_any_order() {
  const Strings ends = extremes(true);
  if (ends.empty()) return;
  Strings separators = separators_in(ends[0], syntax_);
  separators.emplace_back();
  // The shortest pieces come last, since a text with ', ' in it is not in order when it is cut at ','.
  std::ranges::stable_sort(separators, std::greater(), &std::string::size);
  std::vector<Field> tries;
  const Unsteady found = unsteady(layout_.fields, ends).value_or(Unsteady{});
  for (const std::size_t place : found.places) {
    const Field& field = layout_.fields[place];
    for (const std::string& separator : separators) {
      if (const auto value = field.is_masked ? std::nullopt : comparer_.sorted(field.value, separator))
        tries.push_back({field.name, *value});
    }
  }
  const std::optional<Unsteady> failed = unsteady(tries, ends);
  for (std::size_t i = tries.size(); failed && i-- > 0;) {
    if (std::ranges::binary_search(failed->places, i)) continue;
    *std::ranges::find(layout_.fields, tries[i].name, &Field::name) = tries[i];
    sorts_ = true;
  }
}

/// What tells the rows apart, whatever these columns hold.
std::string Nondeterminism::anchor(const Strings& names) const {
  const auto is_steady = [&](const Field& field) {
    return !field.is_masked && !field.is_rounded() && std::ranges::count(names, field.name) == 0;
  };
  Columns in_key;
  Columns all;
  for (const Field& field : layout_.fields) {
    if (!is_steady(field)) continue;
    all.push_back(field.value);
    const auto reads_it = [&](const KeyPart& part) { return std::ranges::count(part.reads, field.name) > 0; };
    if (std::ranges::any_of(layout_.key, reads_it)) in_key.push_back(field.value);
  }
  const bool is_plain = std::ranges::all_of(layout_.key, &KeyPart::is_column);
  // A table that adds rows up holds none of the values that the queries give, but for those of its key.
  if (store_.adds_up && !is_plain)
    std::erase_if(in_key, [&](const Column& value) {
      return std::ranges::none_of(layout_.key, [&](const KeyPart& part) { return part.sql == value.name; });
    });
  return comparer_.hash(layout_.key.empty() ? all : in_key);
}

/// Leaves out the cells of these columns that are not the same in all the sources. A temporary table marks what is
/// still compared: an anchor whose cells are all steady, or else each steady value under it.
std::string Nondeterminism::mask(const Unsteady& found, const Strings& sources, std::string_view why) {
  for (const std::string& name : found.uniform) layout_.leave_out(name, why);
  Strings names = found.names;
  std::erase_if(names, [&](const std::string& name) { return std::ranges::count(found.uniform, name) > 0; });
  if (names.empty()) return layout_.obstacle();
  const std::string number(layout_.dialect.type_name(SeedType::kBigInteger));
  const std::string rows = anchor(names);
  const auto field_of = [&](const std::string& name) { return std::ranges::find(layout_.fields, name, &Field::name); };
  const auto mark = [&](std::string_view column, const std::string& row, const std::string& cell) {
    Columns values = {{fmt::format("cast({} as {})", column, number), number}, {row, number}};
    if (!cell.empty()) values.push_back({cell, number});
    return comparer_.hash(values);
  };
  Strings cells;
  for (const std::string& name : names) cells.push_back(comparer_.hash({field_of(name)->value}));
  Strings sides;
  for (const std::string& source : sources) {
    sides.push_back(fmt::format("select {} as _flowstone_side, {} as _flowstone_row, {} as _flowstone_cells from {}",
                                sides.size(), rows, list_text(cells), source));
  }
  std::string query = comparer_.spread("_flowstone_side, _flowstone_row",
                                       {{numbers(1, names.size()), "place"}, {"_flowstone_cells", "cell"}},
                                       in_brackets(join(sides, "\nunion all\n")));
  query = fmt::format(
      "select *, min(steady) over (partition by place, _flowstone_row) as whole from (select place, _flowstone_row, "
      "cell, case when count(distinct _flowstone_side) = {} then 1 else 0 end as steady from (\n{}\n) group by place, "
      "_flowstone_row, cell)",
      sources.size(), query);
  const std::string table =
      comparer_.hold(layout_.db, fmt::format("_flowstone_steady_{}", ++masks_),
                     fmt::format("select place as _flowstone_place, case when whole = 1 then {} else {} end as "
                                 "_flowstone_mark from (\n{}\n) where steady = 1",
                                 mark("place", "_flowstone_row", ""), mark("place", "_flowstone_row", "cell"), query));
  std::set<std::size_t> partial;
  for (const jinja::Values& row : layout_.db.lookup("select distinct _flowstone_place from " + table))
    partial.insert(row[0].as_int() - 1);
  if (partial.size() > kMostMasks && why == kVolatile)
    return fmt::format("more than {} of its columns change on each evaluation in some rows and not in others",
                       kMostMasks);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto reads_it = [&](const KeyPart& part) { return std::ranges::count(part.reads, names[i]) > 0; };
    if (!partial.contains(i) || partial.size() > kMostMasks || std::ranges::any_of(layout_.key, reads_it)) {
      layout_.leave_out(names[i], why);
      continue;
    }
    Field& field = *field_of(names[i]);
    const std::string place = std::to_string(i + 1);
    const std::string is_steady =
        fmt::format("{1} in (select _flowstone_mark from {0}) or {2} in (select _flowstone_mark from {0})", table,
                    mark(place, rows, ""), mark(place, rows, cells[i]));
    compare_where(field, is_steady);
    notes_.push_back(fmt::format("The column {} is left out of the rows in which it {}.", field.name, why));
  }
  return layout_.obstacle();
}

void Nondeterminism::compare_where(Field& field, std::string_view condition) const {
  field.value = field.is_rounded()
                    ? Column{fmt::format("case when {} then {} end", condition, field.value.name),
                             layout_.dialect.nullable(field.value.type)}
                    : Column{fmt::format("case when {} then {} else 0 end", condition, comparer_.hash({field.value})),
                             std::string(layout_.dialect.type_name(SeedType::kBigInteger))};
  field.is_masked = true;
}

std::string Nondeterminism::unfolded(std::size_t query, std::int64_t seconds) {
  const auto unfold = [&](std::int64_t later) {
    return inliner_.inline_views(queries_[query](later), [&](std::string_view view) {
      return in_later_run(view, session_.runtime().invocation, later, syntax_);
    });
  };
  std::optional<bool>& unfolds = unfolds_[query];
  // A view may use names or rights that only it has.
  if (!unfolds) unfolds = unfold(0) != queries_[query](0) && comparer_.accepts(layout_.db, unfold(kFarAhead));
  return *unfolds ? unfold(seconds) : queries_[query](seconds);
}

std::string Nondeterminism::source(const Rewrite& rewrite) {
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
    parts.push_back(fmt::format("select {} from {} as _flowstone_rows", join(cells, ", "), in_brackets(rewrite(i))));
  }
  return in_brackets(join(parts, "\nunion all\n"));
}

Strings Nondeterminism::extremes(bool only_gathering) {
  std::optional<Strings>& known = extremes_.at(only_gathering ? 1 : 0);
  if (known) return *known;
  Strings ends;
  for (const End end : {End::kLow, End::kHigh}) {
    ends.push_back(source(
        [&](std::size_t i) { return with_aggregates_at(end, only_gathering, unfolded(i, 0), comparer_, syntax_); }));
  }
  const bool usable = ends[0] != ends[1] && comparer_.accepts(layout_.db, "select * from " + ends[1]);
  return known.emplace(usable ? std::move(ends) : Strings{});
}

bool Nondeterminism::are_equal(const Strings& sources) const {
  Strings sides;
  for (const std::string& source : sources)
    sides.push_back(fmt::format("select count(*), sum({}) from {}", layout_.digest(), source));
  const std::vector<jinja::Values> rows = layout_.db.lookup(join(sides, "\nunion all\n"));
  return std::ranges::all_of(rows, [&](const jinja::Values& row) {
    return jinja::equal(row[0], rows[0][0]) && jinja::equal(row[1], rows[0][1]);
  });
}

std::optional<Nondeterminism::Unsteady> Nondeterminism::unsteady(const std::vector<Field>& fields,
                                                                 const Strings& sources) const {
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

/// A clock inside a function of the database cannot be moved, so it is known by its time.
Strings Nondeterminism::clock_fields(const std::string& source) const {
  Strings names;
  Strings tests;
  for (const Field& field : layout_.fields) {
    if (layout_.dialect.family(field.value.type) != TypeFamily::kTimestamp) continue;
    names.push_back(field.name);
    tests.push_back(fmt::format("min(case when {} then 1 else 0 end)", comparer_.is_now(field.value)));
  }
  const auto read = [&] {
    const jinja::Values row = layout_.db.lookup(fmt::format("select {} from {}", join(tests, ", "), source)).at(0);
    Strings found;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i].truthy()) found.push_back(names[i]);
    }
    return found;
  };
  Strings found = names.empty() ? Strings{} : read();
  if (found.empty() || layout_.dialect.traits().transactions) return found;
  // Rows that were written within this very second look the same, but not for long.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return read();
}

}  // namespace flowstone::compare
