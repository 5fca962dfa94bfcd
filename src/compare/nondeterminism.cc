#include "compare/nondeterminism.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "compare/rounding.h"
#include "compare/variants.h"
#include "engine/inspector.h"

namespace flowstone::compare {
namespace {

constexpr std::string_view kTied = "may be any of several values";

}  // namespace

Nondeterminism::Nondeterminism(Session& session, Layout& layout, const Store& store, std::vector<Variant> queries)
    : layout_(layout),
      store_(store),
      comparer_(layout.comparer),
      syntax_(layout.dialect.traits().syntax),
      evaluations_(session, layout, std::move(queries)),
      masks_(layout, store) {}

std::optional<Verdict> Nondeterminism::settle(Diff& diff, std::string_view expected, std::string_view actual) {
  allow_rounding();
  // The rest costs more evaluations, which a table that matches can do without.
  const std::string strict = evaluations_.looks_volatile() ? "" : layout_.digest();
  if (!strict.empty() && !diff.suspect(expected, actual)) return Verdict{};
  trusts_order_ = !evaluations_.has_ordered_subquery();
  // A list's order may differ between two evaluations, and must not be taken for a volatile value.
  if (trusts_order_) allow_any_order();
  if (std::string why = allow_volatile(); !why.empty()) return unverifiable(std::move(why));
  if (layout_.digest() != strict && !diff.suspect(expected, actual)) return Verdict{};
  return std::nullopt;
}

Verdict Nondeterminism::without_chance(Verdict verdict, Diff& diff, const Measure& measure) {
  const auto is_drift = [&] { return verdict.status == Status::kDrift; };
  if (!is_drift()) return verdict;
  const RoundedRows rounded = find_rounded_rows(layout_, evaluations_, diff, store_.rows());
  if (!rounded.equal.empty()) {
    diff.set_aside(rounded.equal);
    verdict = measure();
  }
  if (is_drift()) verdict = without_tied_rows(std::move(verdict), measure);
  if (is_drift()) verdict = without_tied_values(std::move(verdict), measure);
  if (!is_drift() || rounded.doubtful.empty()) return verdict;
  diff.set_aside(rounded.doubtful);
  if (Verdict certain = measure(); certain.has_drift()) return certain;
  verdict.status = Status::kUnverifiable;
  verdict.reason =
      "it differs only where the last digits of a sum of floats decide a text, a condition or a key, so either side "
      "may be right. Adding up decimals would settle it";
  return verdict;
}

Verdict Nondeterminism::without_tied_rows(Verdict verdict, const Measure& measure) {
  Strings sources = {evaluations_.source()};
  const auto add = [&](std::string variant) {
    const bool is_usable = variant != sources[0] && evaluations_.accepts(variant);
    if (is_usable) sources.push_back(std::move(variant));
    return is_usable;
  };
  const auto rows_that_differ = [&] {
    Strings sides;
    for (const std::string& rows : sources) {
      sides.push_back(fmt::format("select {} as _flowstone_side, {} as _flowstone_row, {} as _flowstone_cells from {}",
                                  sides.size(), masks_.anchor({}), layout_.digest(), rows));
    }
    return fmt::format(
        "select _flowstone_row as _flowstone_mark from (\n{}\n) group by _flowstone_row, _flowstone_cells having "
        "count(distinct _flowstone_side) < {}",
        join(sides, "\nunion all\n"), sides.size());
  };
  add(with_row_numbers_at(End::kLow, sources[0], syntax_));
  for (const std::string_view direction : {"asc", "desc"}) {
    if (!add(with_ties_broken({comparer_.whole_row(), direction}, sources[0], syntax_)))
      add(with_ties_broken({comparer_.whole_row(), direction, true}, sources[0], syntax_));
  }
  if (sources.size() == 1 || layout_.db.lookup(rows_that_differ() + " limit 1").empty()) return verdict;

  if (!layout_.key.empty() && layout_.fields.size() <= kMostMasks) {
    // This end comes only now, since it also differs for rows that are equal in every column.
    add(with_row_numbers_at(End::kHigh, sources[0], syntax_));
    const std::string table = masks_.hold(rows_that_differ());
    const std::string is_certain = fmt::format("{} not in (select _flowstone_mark from {})", masks_.anchor({}), table);
    for (Field& field : layout_.fields) {
      if (!layout_.is_in_key(field.name)) masks_.compare_where(field, is_certain);
    }
    masks_.notes.emplace_back("The rows that the query picks or numbers among ties are left out.");
    const std::int64_t tied = count_rows(layout_.db, table);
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

Verdict Nondeterminism::without_tied_values(Verdict verdict, const Measure& measure) {
  const Strings& ends = evaluations_.extremes(false);
  if (ends.empty()) return verdict;
  const std::string strict = layout_.digest();
  if (!trusts_order_) allow_any_order();
  const std::optional<Unsteady> found = evaluations_.unsteady(layout_.fields, ends);
  const Strings names = found ? found->names : Strings{};
  if (found && masks_.leave_out(*found, ends, kTied).empty()) {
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
  for (Field& field : layout_.fields) {
    const bool by_engine = std::ranges::count(store_.summed, field.name) > 0;
    if (by_engine || evaluations_.is_sum(field.name)) layout_.allow_rounding(field, by_engine);
  }
}

std::string Nondeterminism::allow_volatile() {
  const std::string now = evaluations_.source();
  // Where the time also chooses rows, a smaller step may leave them the same.
  for (const std::int64_t seconds : {kFarAhead, std::int64_t{1}, std::int64_t{0}}) {
    Strings sources = {now, evaluations_.source(seconds)};
    for (const End end : {End::kLow, End::kHigh}) {
      std::string drawn = with_draws_at(end, sources[1], syntax_);
      if (drawn != sources[1]) sources.push_back(std::move(drawn));
    }
    const bool differs = std::ranges::any_of(sources, [&](const std::string& text) { return text != now; });
    std::optional<Unsteady> found =
        !differs && evaluations_.are_equal(sources) ? Unsteady{} : evaluations_.unsteady(layout_.fields, sources);
    // Threads that race for `any` give other values each time too. Those are ties, and must not be left out here.
    if (found && !found->names.empty() && !evaluations_.extremes(false).empty()) {
      for (std::string& text : sources) text = with_aggregates_at(End::kLow, false, text, comparer_, syntax_);
      sources[0] = evaluations_.extremes(false)[0];
      found = evaluations_.unsteady(layout_.fields, sources);
    }
    if (!found) continue;
    if (std::string why = masks_.leave_out(*found, sources, kVolatile); !why.empty()) return why;
    for (const std::string& name : clock_fields(now)) layout_.leave_out(name, kVolatile);
    return layout_.obstacle();
  }
  return "the query gives a different number of rows each time";
}

/// A list or a text has no order of its own if the two ends differ in it, and agree once it is sorted.
void Nondeterminism::allow_any_order() {
  const Strings& ends = evaluations_.extremes(true);
  if (ends.empty()) return;
  Strings separators = separators_in(ends[0], syntax_);
  separators.emplace_back();
  // The shortest pieces come last, since a text with ', ' in it is not in order when it is cut at ','.
  std::ranges::stable_sort(separators, std::greater(), &std::string::size);
  std::vector<Field> tries;
  const Unsteady found = evaluations_.unsteady(layout_.fields, ends).value_or(Unsteady{});
  for (const std::size_t place : found.places) {
    const Field& field = layout_.fields[place];
    for (const std::string& separator : separators) {
      if (const auto value = field.is_masked ? std::nullopt : comparer_.sorted(field.value, separator))
        tries.push_back({field.name, *value});
    }
  }
  const std::optional<Unsteady> failed = evaluations_.unsteady(tries, ends);
  for (std::size_t i = tries.size(); failed && i-- > 0;) {
    if (std::ranges::binary_search(failed->places, i)) continue;
    *std::ranges::find(layout_.fields, tries[i].name, &Field::name) = tries[i];
    sorts_ = true;
  }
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
  if (found.empty() || store_.is_isolated) return found;
  // Rows that were written within this very second look the same, but not for long.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return read();
}

}  // namespace flowstone::compare
