#include "materialize/check/terms.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace flowstone::check {
namespace {

using Kind = Term::Kind;

constexpr auto kPeriodNames =
    std::to_array<std::string_view>({"minute", "hour", "day", "week", "month", "quarter", "year"});

constexpr auto kRoundings = std::to_array<std::pair<std::string_view, Period>>({
    {"date", Period::kDay},
    {"todate", Period::kDay},
    {"todate32", Period::kDay},
    {"toyyyymmdd", Period::kDay},
    {"tomonday", Period::kWeek},
    {"toyyyymm", Period::kMonth},
    {"last_day", Period::kMonth},
    {"toyear", Period::kYear},
    {"year", Period::kYear},
});

/// Of a literal such as `2026-01-01` or `2026-01-31 09:00:00`.
Period literal_alignment(std::string_view text) {
  constexpr std::string_view kNewYear = "0000-01-01 00:00:00";
  if (text.size() < 10 || text[4] != '-' || text[7] != '-') return Period::kNone;
  const auto starts = [&](std::size_t from) {
    const std::string_view rest = text.substr(std::min(from, text.size()), kNewYear.size() - from);
    return kNewYear.substr(from).starts_with(rest);
  };
  if (starts(8)) return starts(5) ? Period::kYear : Period::kQuarter;
  if (starts(11)) return Period::kWeek;
  return starts(14) ? Period::kHour : Period::kNone;
}

}  // namespace

Period period_in(std::string_view text) {
  const auto* found = std::ranges::find_if(kPeriodNames, [&](std::string_view name) { return contains(text, name); });
  return found == kPeriodNames.end() ? Period::kNone : static_cast<Period>(found - kPeriodNames.begin() + 1);
}

TermId Terms::add(Term term) {
  if (term.kind == Kind::kCall && !term.arguments.empty()) {
    const std::string& type = terms_[term.arguments.back()].name;
    const bool keeps_time = term.name == "cast" ? contains(type, "time") : term.name.starts_with("todatetime");
    if (keeps_time || term.name == "assumenotnull") return term.arguments[0];
  }
  if (term.kind != Kind::kSubquery && term.kind != Kind::kSummary) {
    const auto [known, first] = ids_.try_emplace({term.kind, term.name, term.arguments}, terms_.size());
    if (!first) return known->second;
  }
  term.reads_stored |= term.kind == Kind::kStored;
  term.reads_row |= term.kind == Kind::kColumn;
  for (const TermId argument : term.arguments) {
    term.reads_stored |= terms_[argument].reads_stored;
    term.reads_batch |= terms_[argument].reads_batch;
    term.reads_row |= terms_[argument].reads_row && term.kind != Kind::kSubquery;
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

}  // namespace

TermSet Terms::reach(const TermSet& roots) const {
  return closure(roots, [&](TermId id) { return terms_[id].arguments; });
}

TermSet Terms::told_by(const TermSet& key) const {
  return closure(key, [&](TermId id) {
    return terms_[id].kind == Kind::kCall && rounding(id).first == id ? terms_[id].arguments : std::vector<TermId>{};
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
    const auto [time, period] = rounding(id);
    const std::optional<Period> by = time == id ? std::nullopt : period_known(given, time);
    const bool follows = term.kind == Kind::kCall ? std::ranges::all_of(term.arguments, is_determined)
                                                  : term.kind != Kind::kSummary && !term.reads_row;
    if (given.contains(id) || (by && *by <= period) || follows) determined.insert(id);
  }
  return std::ranges::all_of(wanted, is_determined);
}

std::optional<Period> Terms::period_known(const TermSet& known, TermId time) const {
  std::optional<Period> shortest;
  for (const TermId id : known) {
    const auto [base, period] = rounding(id);
    if (base == time) shortest = std::min(shortest.value_or(period), period);
  }
  return shortest;
}

std::pair<TermId, Period> Terms::rounding(TermId id) const {
  const Term& term = terms_[id];
  if (term.kind != Kind::kCall || term.arguments.empty()) return {id, Period::kNone};
  const bool unit_first = term.name == "date_trunc" || term.name == "datetrunc" || term.name == "time_bucket";
  if (unit_first && term.arguments.size() < 2) return {id, Period::kNone};
  const TermId other = unit_first ? term.arguments[0] : term.arguments.back();
  Period period = Period::kNone;
  if (unit_first || term.name == "tostartofinterval") {
    for (const TermId part : reach({other})) period = std::max(period, period_in(terms_[part].name));
  } else if (term.name.starts_with("tostartof")) {
    period = period_in(term.name);
  }
  const std::string& name = term.name == "cast" ? terms_[other].name : term.name;
  for (const auto& [function, by] : kRoundings) {
    if (name == function) period = by;
  }
  if (period == Period::kNone) return {id, period};
  const auto [time, inner] = rounding(term.arguments[unit_first ? 1 : 0]);
  return {time, std::max(period, inner)};
}

Period Terms::alignment(TermId id, const std::map<std::string, TermId>& stored) const {
  std::map<TermId, Period> periods;
  TermSet fixed;  // Made of constants alone.
  for (const TermId part : reach({id})) {
    const Term& term = terms_[part];
    const bool is_fixed =
        term.kind == Kind::kConstant ||
        (!term.arguments.empty() && std::ranges::all_of(term.arguments, [&](TermId a) { return fixed.contains(a); }));
    if (is_fixed) fixed.insert(part);
    Period period = term.kind == Kind::kConstant ? literal_alignment(term.name) : rounding(part).second;
    if (term.name == "current_date" || term.name == "today" || term.name == "yesterday") period = Period::kDay;
    if (const auto column = stored.find(term.name); term.kind == Kind::kStored && column != stored.end())
      period = rounding(column->second).second;
    // Beside a value that moves, a constant is only a fallback or an offset.
    for (const TermId argument : term.arguments) {
      if (is_fixed || !fixed.contains(argument)) period = std::max(period, periods[argument]);
    }
    periods[part] = period;
  }
  return periods[id];
}

}  // namespace flowstone::check
