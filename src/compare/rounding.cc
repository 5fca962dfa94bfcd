#include "compare/rounding.h"

#include "compare/variants.h"

namespace flowstone::compare {
namespace {

// What the variants show of a cell. The grade of a row is the least of its cells', and 0 means that it differs.
constexpr int kDoubtful = 1;
constexpr int kEqual = 2;

/// The queries as they are, and then with their sums moved. Nothing if they have none, or the engine refuses that.
Strings with_moved_sums(const Layout& layout, Evaluations& evaluations) {
  Strings sources = {evaluations.source()};
  for (const End end : {End::kLow, End::kHigh})
    add_missing(sources, {with_sums_at(end, sources[0], layout.comparer, layout.dialect.traits().syntax)});
  return sources.size() > 1 && evaluations.accepts(sources[1]) ? sources : Strings{};
}

/// A query for the grade of each `_flowstone_row` that the variants disagree on. In `cells`, side 0 is the table and
/// the others are the variants.
std::string grades(std::string_view cells, std::size_t variants) {
  const auto of = [](std::string_view function, std::string_view side, std::string_view value) {
    return fmt::format("{}(case when _flowstone_side {} then {} end)", function, side, value);
  };
  const std::string bounds = fmt::format(
      "select _flowstone_row, min(tolerance) as allowed, {} as own_rows, {} as own_cell, {} as own, {} as given_rows, "
      "count(distinct case when _flowstone_side > 0 then _flowstone_side end) as sides, {} as low_cell, {} as "
      "high_cell, {} as low, {} as high from (\n{}\n) group by _flowstone_row, place",
      of("count", "= 0", "1"), of("min", "= 0", "cell"), of("min", "= 0", "amount"), of("count", "> 0", "1"),
      of("min", "> 0", "cell"), of("max", "> 0", "cell"), of("min", "> 0", "amount"), of("max", "> 0", "amount"),
      cells);
  // The absolute value of a sum that may be zero is least between the variants, and not at one of them.
  constexpr std::string_view kWithin = "own <= high and (own >= low or own >= 0 and low < (high - low) / 2)";
  return fmt::format(
      "select _flowstone_row as _flowstone_mark, min(case when sides = 0 then 0 when sides < {0} then {1} when "
      "own_rows "
      "!= 1 or given_rows != {0} then 0 when own_cell = low_cell or own_cell = high_cell or allowed > 0 and {3} then "
      "{2} when low_cell = high_cell then 0 when low is null then {1} when coalesce({4}, false) then {2} else 0 end) "
      "as "
      "_flowstone_grade from (\n{5}\n) group by _flowstone_row having max(case when sides < {0} or low_cell != "
      "high_cell then 1 else 0 end) = 1",
      variants, kDoubtful, kEqual, near("own", "low", "allowed"), kWithin, bounds);
}

}  // namespace

RoundedRows find_rounded_rows(const Layout& layout, Evaluations& evaluations, const Diff& diff,
                              std::string_view actual) {
  Strings sources = with_moved_sums(layout, evaluations);
  if (sources.empty()) return {};
  const Comparer& comparer = layout.comparer;
  const std::string real = layout.dialect.nullable(layout.dialect.type_name(SeedType::kFloat));
  // A row is known by its other values. The lists start with a cell that is always equal, so that none is empty.
  Columns others;
  Strings hashes = {comparer.hash({})};
  Strings amounts = {"0e0"};
  Strings tolerances = {"0e0"};
  for (const Field& field : layout.fields) {
    if (!field.is_rounded() && !evaluations.is_sum(field.name)) {
      others.push_back(field.value);
      continue;
    }
    hashes.push_back(comparer.hash({field.value}));
    amounts.push_back(field.is_masked && !field.is_rounded() ? "null" : comparer.as_double(field.value.name));
    tolerances.push_back(fmt::format("{:.0e}", field.tolerance));
  }
  const std::string row = comparer.hash(others);
  sources.emplace(sources.begin(), actual);
  Strings sides;
  for (const std::string& source : sources) {
    sides.push_back(
        fmt::format("select {} as _flowstone_side, {} as _flowstone_row, {} as _flowstone_cells, cast({} as {}) as "
                    "_flowstone_amounts from {}",
                    sides.size(), row, list_text(hashes), list_text(amounts), comparer.list_of(real), source));
  }
  const std::string cells =
      comparer.spread("_flowstone_side, _flowstone_row",
                      {{numbers(1, hashes.size()), "place"},
                       {"_flowstone_cells", "cell"},
                       {"_flowstone_amounts", "amount"},
                       {list_text(tolerances), "tolerance"}},
                      fmt::format("(select * from {} where _flowstone_row in ({}))",
                                  in_brackets(join(sides, "\nunion all\n")), diff.of_unmatched(row)));
  const std::string table = comparer.hold(layout.db, "_flowstone_rounded", grades(cells, sources.size() - 1));
  RoundedRows found;
  for (const jinja::Values& grade :
       layout.db.lookup(fmt::format("select distinct _flowstone_grade from {} where _flowstone_grade > 0", table))) {
    (grade[0].as_int() == kEqual ? found.equal : found.doubtful) = fmt::format(
        "{} in (select _flowstone_mark from {} where _flowstone_grade = {})", row, table, grade[0].as_int());
  }
  return found;
}

}  // namespace flowstone::compare
