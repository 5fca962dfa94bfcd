#include "check/bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "check/spelling.h"
#include "compile/stand_ins.h"
#include "context/event_time.h"

namespace flowstone::check {
namespace {

using Anchor = Point::Anchor;
using Kind = Term::Kind;

/// Of sums in one another. Deeper ones count as unknown values, or a chain of doublings would take for ever.
constexpr int kMaxSumDepth = 8;

Point moved(Point point, Amount by) {
  // A number that is added to a time counts seconds. So does a large one, since nobody looks back so many days.
  const bool counts_days = point.is_date && std::abs(by.number) < 3600;
  by.microseconds += by.number * static_cast<double>(counts_days ? kDay : kSecond);
  point.offset += by.microseconds + (by.months * 30 * kDay);
  if (point.instant && by.months != 0) {
    point.grid =
        point.lies_on({.months = 1}) ? Grid{.months = 1} : (point.lies_on(Grid::days()) ? Grid::days() : Grid());
    point.instant.reset();
  }
  if (point.instant) point.instant = to_instant(static_cast<double>(*point.instant) + by.microseconds);
  point.grid = point.grid.shifted(by);
  return point;
}

/// Whether a function gives its first argument, or the greatest value of that, perhaps in another type.
bool keeps_value(std::string_view name) {
  const auto starts = [&](std::string_view start) { return name.starts_with(start); };
  return is_one_of(name, {"max", "maxif", "maxornull", "maxordefault", "any", "any_value", "first", "cast", "nullif",
                          "tostring", "totimezone"}) ||
         std::ranges::any_of(std::initializer_list<std::string_view>{"toint", "touint", "tofloat", "tounixtimestamp",
                                                                     "epoch", "parsedatetime"},
                             starts);
}

/// Orders points by how far back they may reach.
double lateness(const Point& point) {
  if (point.anchor == Anchor::kClock || point.anchor == Anchor::kOldest)
    return -std::numeric_limits<double>::infinity();
  return point.offset - point.grid.length();
}

Grid common(const Grid& a, const Grid& b) {
  for (const Grid& grid : {a, b, Grid::days()}) {
    if (grid.nests_in(a) && grid.nests_in(b)) return grid;
  }
  return {};
}

}  // namespace

std::vector<Bound> Bounds::of(TermId condition) {
  const Term& test = terms_[as_comparison(condition)];
  if (test.kind != Kind::kCall || test.arguments.size() != 2 || (!is_inequality(test.name) && test.name != "="))
    return {};
  Sum sum;
  add_to(sum, test.arguments[0], 1, 0);
  add_to(sum, test.arguments[1], -1, 0);
  const auto varies = [&](const auto& part) {
    return terms_[part.first].reads_row && !terms_[part.first].reads_stored;
  };
  if (std::ranges::count_if(sum.parts, varies) != 1) return {};
  const auto [value, sign] = *std::ranges::find_if(sum.parts, varies);
  // All else goes to the other side.
  std::erase_if(sum.parts, varies);
  for (auto& part : sum.parts) part.second *= -sign;
  sum.amount = sum.amount * -sign;
  const Point at = point_of(sum);
  if (test.name == "=") return {{value, true, true, at}, {value, false, true, at}};
  return {{value, (test.name[0] == '>') == (sign > 0), test.name.size() == 2, at}};
}

std::optional<Point> Bounds::edge(const Bound& bound, const Grid& own) {
  const bool starts_period = bound.is_lower == bound.is_inclusive;
  if (own.is_exact()) return starts_period ? std::optional(bound.point) : std::nullopt;
  if (!bound.point.lies_on(own)) {
    Point next = bound.point;
    next.grid = own;
    next.instant.reset();
    return next;
  }
  const Amount period{static_cast<double>(own.step), static_cast<double>(own.months)};
  return starts_period ? bound.point : moved(bound.point, period);
}

void Bounds::add_to(Sum& sum, TermId id, int sign, int depth) const {
  const Term& term = terms_[id];
  if (term.amount) {
    sum.amount = sum.amount + (*term.amount * sign);
  } else if (term.kind == Kind::kCall && is_one_of(term.name, {"+", "-"}) && term.arguments.size() == 2 &&
             depth < kMaxSumDepth) {
    add_to(sum, term.arguments[0], sign, depth + 1);
    add_to(sum, term.arguments[1], term.name == "+" ? sign : -sign, depth + 1);
  } else {
    sum.parts.emplace_back(id, sign);
  }
}

/// `a in (select max(b) ...)` is an equality, and `date_diff('day', a, b) < 3` is `date_trunc('day', b) <
/// date_trunc('day', a) + interval 3 day`.
TermId Bounds::as_comparison(TermId condition) {
  const Term& test = terms_[condition];
  if (test.name == "in" && test.arguments.size() == 2) {
    const Term& set = terms_[test.arguments[1]];
    if (set.kind == Kind::kSubquery && !set.arguments.empty() && terms_[set.arguments[0]].name == "max")
      return terms_.add({Kind::kCall, "=", test.arguments});
  }
  for (std::size_t side = 0; side < 2 && test.arguments.size() == 2; ++side) {
    const Term& difference = terms_[test.arguments[side]];
    const TermId count = test.arguments[1 - side];
    if (!is_one_of(difference.name, {"date_diff", "datediff"}) || difference.arguments.size() < 3 ||
        !terms_[count].amount)
      continue;
    const TermId unit = difference.arguments[0];
    const auto start = [&](std::size_t at) {
      return terms_.add({Kind::kCall, "date_trunc", {unit, difference.arguments[at]}});
    };
    Term plain{test.kind, test.name, test.arguments};
    plain.arguments[side] = start(2);
    plain.arguments[1 - side] = terms_.add({Kind::kCall, "dateadd", {unit, count, start(1)}});
    return terms_.add(std::move(plain));
  }
  return condition;
}

Point Bounds::point(TermId id) {
  if (const auto known = points_.find(id); known != points_.end()) return known->second;
  // The query may write a column of the table from that same column, which leads back here.
  points_[id] = {};
  const Point found = new_point(terms_[id], id);
  return points_[id] = found;
}

Point Bounds::new_point(const Term& term, TermId id) {
  if (term.kind == Kind::kConstant) {
    const bool is_time = term.name.size() >= 10 && term.name[4] == '-';
    const std::optional<Instant> instant = is_time ? read_instant(upper(term.name)) : std::nullopt;
    return {.anchor = Anchor::kFixed, .instant = instant, .is_date = term.name.size() == 10};
  }
  if (term.kind == Kind::kColumn) return {.anchor = Anchor::kInput, .column = id};
  if (term.kind == Kind::kStored) {
    const auto written = trace_.columns.find(term.name);
    const TermId column = written != trace_.columns.end() ? written->second : terms_.add({Kind::kColumn, term.name});
    const Point value = point(column);
    // What the query adds to a value on its way into the table, as for a time zone, a filter has to take off again.
    Sum sum;
    add_to(sum, column, 1, 0);
    const bool is_shifted = sum.parts.size() == 1 && sum.parts[0].second > 0 && terms_[column].reads_row;
    return {.anchor = Anchor::kNewest,
            .column = value.anchor == Anchor::kInput ? value.column : column,
            .offset = is_shifted ? moved({.is_date = value.is_date}, sum.amount).offset : 0,
            .grid = value.grid,
            .is_date = value.is_date};
  }
  if (const std::optional<Grid> grid = clock_grid(term.name)) {
    const double offset = term.name == "yesterday" ? -static_cast<double>(kDay) : 0;
    return {.anchor = Anchor::kClock, .offset = offset, .grid = *grid, .is_date = !grid->is_exact()};
  }
  if (term.arguments.empty()) return {};
  if (const auto rounding = rounding_of(term, terms_)) return rounded(term, rounding->first, rounding->second);
  if (is_one_of(term.name, {"+", "-"})) {
    Sum sum;
    add_to(sum, id, 1, 0);
    return point_of(sum);
  }
  // A subquery, a summary and the tie to an outer query have no name, and their value comes last.
  if (term.name.empty()) {
    Point out = point(term.arguments.back());
    if (const auto asked = trace_.subqueries.find(id); asked != trace_.subqueries.end() && asked->second.skips_newest)
      out.offset -= 1;
    return out;
  }
  if (const std::optional<Amount>& factor = terms_[term.arguments.back()].amount; term.name == "*" && factor) {
    const Point whole = point(term.arguments[0]);
    const bool is_part = whole.anchor == Anchor::kNewest && factor->is_number() && factor->number < 1;
    return is_part ? Point{.anchor = whole.anchor, .column = whole.column, .offset = -1} : Point();
  }
  if (!keeps_value(term.name) && term.name != kFetched && term.name != "min") return chosen(term);
  Point out = point(term.arguments[0]);
  out.is_fetched |= term.name == kFetched;
  if (term.name == "min" && out.anchor == Anchor::kNewest) out.anchor = Anchor::kOldest;
  return out;
}

Point Bounds::point_of(const Sum& sum) {
  if (sum.parts.empty()) return moved({.anchor = Anchor::kFixed}, sum.amount);
  const auto is_added = [](const auto& part) { return part.second > 0; };
  if (std::ranges::count_if(sum.parts, is_added) != 1) return {};
  const Point out = moved(point(std::ranges::find_if(sum.parts, is_added)->first), sum.amount);
  if (sum.parts.size() == 1) return out;
  // A lookback of unknown length, as from a table of settings.
  Point earlier = out;
  earlier.offset = std::min(out.offset, 0.0) - 1;
  earlier.instant.reset();
  for (const auto& [id, sign] : sum.parts) {
    if (sign > 0) continue;
    const std::optional<Amount> unit = terms_[id].kind == Kind::kCall ? unit_in(terms_[id].name) : std::nullopt;
    earlier.grid = common(earlier.grid, earlier.grid.shifted(unit.value_or(Amount{out.is_date ? kDay : 1.0})));
  }
  return earlier;
}

Point Bounds::rounded(const Term& call, TermId time, const Grid& grid) {
  Point out = point(time);
  if (!out.lies_on(grid)) {
    out.grid = grid;
    out.instant.reset();
  }
  if (is_one_of(call.name, {"last_day", "tolastdayofmonth"})) {
    out.grid = {.months = 1, .phase = -kDay};
    out.instant.reset();
  }
  const bool gives_time = grid == Grid::days() && (contains(call.name, "trunc") || call.name == "tostartofday");
  out.is_date = grid.length() >= kDay && !gives_time;
  return out;
}

/// The bound of a function that gives one of its arguments. Beside a value that moves, a constant is only a fallback.
Point Bounds::chosen(const Term& call) {
  const std::vector<TermId> choices = choices_of(call);
  if (choices.empty()) return {};
  std::vector<Point> moving;
  for (const TermId choice : choices) {
    if (const Point each = point(choice); each.anchor != Anchor::kFixed) moving.push_back(each);
  }
  if (moving.empty()) return point(choices.back());
  if (call.name != "least" && call.name != "greatest") {
    const auto newest = std::ranges::find(moving, Anchor::kNewest, &Point::anchor);
    return newest != moving.end() ? *newest : moving[0];
  }
  Point out = call.name == "least" ? std::ranges::min(moving, {}, lateness) : std::ranges::max(moving, {}, lateness);
  for (const Point& each : moving) out.grid = common(out.grid, each.grid);
  return out;
}

}  // namespace flowstone::check
