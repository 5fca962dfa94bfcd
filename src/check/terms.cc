#include "check/terms.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "check/spelling.h"

namespace flowstone::check {

using Kind = Term::Kind;

TermId Terms::add(Term term) {
  if (term.kind == Kind::kCall && !term.arguments.empty()) {
    if (const std::optional<TermId> same = respell(term, *this)) return *same;
  }
  if (term.kind != Kind::kSubquery && term.kind != Kind::kSummary) {
    const auto [known, first] = ids_.try_emplace({term.kind, term.name, term.arguments}, terms_.size());
    if (!first) return known->second;
  }
  term.reads_stored |= term.kind == Kind::kStored;
  term.reads_row |= term.kind == Kind::kColumn;
  term.reads_clock = term.kind == Kind::kCall && clock_grid(term.name).has_value();
  for (const TermId argument : term.arguments) {
    term.reads_clock |= terms_[argument].reads_clock;
    term.reads_stored |= terms_[argument].reads_stored;
    term.reads_batch |= terms_[argument].reads_batch;
    term.reads_row |= terms_[argument].reads_row && term.kind != Kind::kSubquery;
  }
  term.amount = amount_of(term, *this);
  term.base = terms_.size();
  if (const auto rounding = rounding_of(term, *this)) {
    const auto& [time, grid] = *rounding;
    const Term& inner = terms_[time];
    // The month of a week's start is no rounding of the time in that week.
    const bool adds_up = inner.grid.nests_in(grid) || grid.nests_in(inner.grid);
    term.base = adds_up ? inner.base : time;
    term.grid = grid.nests_in(inner.grid) ? inner.grid : grid;
  }
  terms_.push_back(std::move(term));
  return terms_.size() - 1;
}

void Terms::equate(TermId a, TermId b) {
  equals_.emplace(a, b);
  equals_.emplace(b, a);
}

namespace {

/// The roots, and all that `next` leads to from them.
template <typename Next>
TermSet closure(TermSet found, const Next& next) {
  for (std::vector<TermId> open(found.begin(), found.end()); !open.empty();) {
    const TermId id = open.back();
    open.pop_back();
    for (const TermId other : next(id)) {
      if (found.insert(other).second) open.push_back(other);
    }
  }
  return found;
}

/// A value without the constants that are added to it, and their sum. Two values stay apart under such a shift.
std::pair<TermId, double> unshifted(const Terms& terms, TermId id) {
  constexpr double kMostDays = 60;  // A greater number that is added to a time counts seconds.
  double microseconds = 0;
  while (terms[id].kind == Kind::kCall && is_one_of(terms[id].name, {"+", "-"}) && terms[id].arguments.size() == 2) {
    const std::optional<Amount>& by = terms[terms[id].arguments[1]].amount;
    if (!by || by->months != 0) break;
    const auto unit = static_cast<double>(std::abs(by->number) < kMostDays ? kDay : kSecond);
    microseconds += (by->microseconds + (by->number * unit)) * (terms[id].name == "+" ? 1 : -1);
    id = terms[id].arguments[0];
  }
  return {id, microseconds};
}

}  // namespace

TermSet Terms::reach(const TermSet& roots) const {
  return closure(roots, [&](TermId id) { return terms_[id].arguments; });
}

TermSet Terms::told_by(const TermSet& key) const {
  return closure(key, [&](TermId id) {
    return terms_[id].kind == Kind::kCall && terms_[id].base == id ? terms_[id].arguments : std::vector<TermId>{};
  });
}

TermSet Terms::with_equals(const TermSet& terms) const {
  return closure(terms, [&](TermId id) {
    std::vector<TermId> others;
    for (auto [at, end] = equals_.equal_range(id); at != end; ++at) others.push_back(at->second);
    return others;
  });
}

bool Terms::determine(const TermSet& known, const TermSet& wanted) const {
  const TermSet given = with_equals(known);
  TermSet determined;
  const auto is_determined = [&](TermId id) { return determined.contains(id); };
  for (const TermId id : reach(wanted)) {
    const Term& term = terms_[id];
    const bool follows = term.kind == Kind::kCall ? std::ranges::all_of(term.arguments, is_determined)
                                                  : term.kind != Kind::kSummary && !term.reads_row;
    if (given.contains(id) || (term.base != id && confine(given, term.base, term.grid)) || follows)
      determined.insert(id);
  }
  return std::ranges::all_of(wanted, is_determined);
}

bool Terms::confine(const TermSet& known, TermId time, const Grid& grid) const {
  return std::ranges::any_of(grids_known(known, time), [&](const Grid& own) { return own.nests_in(grid); });
}

std::vector<Grid> Terms::grids_known(const TermSet& known, TermId time) const {
  std::vector<Grid> grids;
  bool has_month = false;
  for (const TermId id : with_equals(known)) {
    const Term& term = terms_[id];
    // As for weeks that start on Sunday, or the days of another time zone.
    const Term& period = terms_[unshifted(*this, id).first];
    const auto [rounded, shift] = unshifted(*this, period.base);
    if (term.base == time || id == time) {
      grids.push_back(id == time ? Grid() : term.grid);
    } else if (rounded == time) {
      grids.push_back(period.grid.shifted({.microseconds = -shift}));
    }
    has_month |= is_one_of(term.name, {"month", "tomonth"}) && term.arguments == std::vector{time};
  }
  // The year and the number of the month tell the month.
  if (has_month && std::ranges::count(grids, Grid{.months = 12}) > 0) grids.push_back({.months = 1});
  return grids;
}

TermSet Terms::conjuncts(const TermSet& conditions) const {
  const auto is_and = [&](TermId id) { return terms_[id].kind == Kind::kCall && terms_[id].name == "and"; };
  TermSet found =
      closure(conditions, [&](TermId id) { return is_and(id) ? terms_[id].arguments : std::vector<TermId>{}; });
  std::erase_if(found, is_and);
  return found;
}

}  // namespace flowstone::check
