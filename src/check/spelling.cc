#include "check/spelling.h"

#include <array>
#include <string>
#include <vector>

#include "base/text.h"

namespace flowstone::check {
namespace {

using Kind = Term::Kind;
using Pair = std::pair<std::string_view, std::string_view>;

constexpr auto kOperators = std::to_array<Pair>({
    {"plus", "+"},
    {"add", "+"},
    {"adddate", "+"},
    {"date_add", "+"},
    {"minus", "-"},
    {"subtract", "-"},
    {"subdate", "-"},
    {"multiply", "*"},
    {"equals", "="},
    {"less", "<"},
    {"lessorequals", "<="},
    {"greater", ">"},
    {"greaterorequals", ">="},
});

constexpr auto kOpposites = std::to_array<Pair>({{"<", ">="}, {"<=", ">"}, {">", "<="}, {">=", "<"}});

/// Functions of one time, and the unit to which each rounds it.
constexpr auto kRoundings = std::to_array<Pair>({
    {"date", "day"},
    {"todate", "day"},
    {"todate32", "day"},
    {"toyyyymmdd", "day"},
    {"torelativedaynum", "day"},
    {"tomonday", "week"},
    {"yearweek", "week"},
    {"toyyyymm", "month"},
    {"last_day", "month"},
    {"tolastdayofmonth", "month"},
    {"toyear", "year"},
    {"year", "year"},
});

/// The formats that tell periods apart, without what stands between their fields.
constexpr auto kFormats = std::to_array<Pair>(
    {{"y", "year"}, {"ym", "month"}, {"ymd", "day"}, {"f", "day"}, {"ymdh", "hour"}, {"fh", "hour"}});

template <std::size_t N>
std::string_view look_up(const std::array<Pair, N>& table, std::string_view name) {
  const auto* found = std::ranges::find(table, name, &Pair::first);
  return found == table.end() ? std::string_view() : found->second;
}

TermId interval(std::string_view unit, TermId count, Terms& terms) {
  return terms.add({Kind::kCall, concat({"tointerval", unit}), {count}});
}

void respell_shift(Term& call, Terms& terms) {
  const std::vector<TermId> given = call.arguments;
  const bool subtracts = contains(call.name, "sub");
  if (given.size() == 2 && (call.name.starts_with("add") || call.name.starts_with("subtract")) && unit_in(call.name)) {
    call.arguments[1] = interval(call.name, given[1], terms);
  } else if (given.size() == 3 && terms[given[1]].amount &&
             is_one_of(replace_all(call.name, "_", ""), {"dateadd", "datesub", "timestampadd", "timestampsub"})) {
    call.arguments = {given[2], interval(terms[given[0]].name, given[1], terms)};
  } else {
    return;
  }
  call.name = subtracts ? "-" : "+";
}

std::optional<TermId> respell_negation(Term& call, Terms& terms) {
  const Term& inner = terms[call.arguments[0]];
  if (inner.kind != Kind::kCall || inner.arguments.empty()) return std::nullopt;
  if (inner.name == "not") return inner.arguments[0];
  if (is_inequality(inner.name)) call = {Kind::kCall, std::string(look_up(kOpposites, inner.name)), inner.arguments};
  const auto compares = [&](TermId id) { return is_inequality(terms[id].name); };
  if (is_one_of(inner.name, {"and", "or"}) && std::ranges::any_of(inner.arguments, compares)) {
    call = {Kind::kCall, inner.name == "and" ? "or" : "and"};
    for (const TermId id : inner.arguments) call.arguments.push_back(terms.add({Kind::kCall, "not", {id}}));
  }
  return std::nullopt;
}

std::string fields_of(std::string_view format) {
  std::string fields;
  for (std::size_t i = 0; i + 1 < format.size(); ++i) {
    if (format[i] == '%') fields.push_back(format[++i]);
  }
  return fields;
}

/// The length of the periods, for a function that rounds its first argument.
std::optional<Amount> period_of(const Term& call, const Terms& terms) {
  const Term& last = terms[call.arguments.back()];
  if (call.name == "cast") return contains(last.name, "date") ? unit_in("day") : std::nullopt;
  if (call.name == "tostartofinterval")
    return call.arguments.size() > 1 ? terms[call.arguments[1]].amount : std::nullopt;
  if (is_one_of(call.name, {"strftime", "formatdatetime"})) return unit_in(look_up(kFormats, fields_of(last.name)));
  if (call.name.starts_with("tostartof") && call.name != "tostartofisoyear") return unit_in(call.name);
  return unit_in(look_up(kRoundings, call.name));
}

}  // namespace

bool may_round(std::string_view name) {
  return name.starts_with("tostartof") || !look_up(kRoundings, name).empty() ||
         is_one_of(name, {"date_trunc", "datetrunc", "time_bucket", "strftime", "formatdatetime"});
}

std::optional<Grid> clock_grid(std::string_view name) {
  if (is_one_of(name, {"current_date", "today", "yesterday", "curdate"})) return Grid::days();
  const bool is_time = is_one_of(name, {"now", "now64", "current_timestamp", "get_current_timestamp", "localtimestamp",
                                        "current_localtimestamp", "transaction_timestamp", "utctimestamp"});
  return is_time ? std::optional(Grid()) : std::nullopt;
}

std::vector<TermId> choices_of(const Term& call) {
  if (call.kind != Kind::kCall) return {};
  if (is_one_of(call.name, {"coalesce", "ifnull", "nvl", "least", "greatest"})) return call.arguments;
  if (!is_one_of(call.name, {"if", "multiif", "case"})) return {};
  // Conditions and values take turns, and the last value has no condition.
  std::vector<TermId> values;
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    if (i % 2 == 1 || i + 1 == call.arguments.size()) values.push_back(call.arguments[i]);
  }
  return values;
}

std::optional<TermId> respell(Term& call, Terms& terms) {
  const std::string& type = terms[call.arguments.back()].name;
  const bool keeps_time = call.name == "cast" ? contains(type, "time") : call.name.starts_with("todatetime");
  if (keeps_time || is_one_of(call.name, {"assumenotnull", "tonullable"})) return call.arguments[0];
  if (const std::string_view symbol = look_up(kOperators, call.name); !symbol.empty() && call.arguments.size() == 2)
    call.name = symbol;
  if (is_one_of(call.name, {"date_part", "datepart"}) && call.arguments.size() == 2) {
    const Term& part = terms[call.arguments[0]];
    if (part.kind == Kind::kConstant) call = {Kind::kCall, part.name, {call.arguments[1]}};
  }
  if (call.name == "is null") call.name = "isnull";
  respell_shift(call, terms);
  return call.name == "not" ? respell_negation(call, terms) : std::nullopt;
}

std::optional<Amount> amount_of(const Term& term, const Terms& terms) {
  if (term.kind == Kind::kConstant) return read_amount(term.name);
  if (term.kind != Kind::kCall || term.arguments.empty()) return std::nullopt;
  const std::optional<Amount>& first = terms[term.arguments[0]].amount;
  const std::optional<Amount>& last = terms[term.arguments.back()].amount;
  if (!first) return std::nullopt;
  if (term.name.starts_with("tointerval") || term.name.starts_with("to_")) {
    const std::optional<Amount> unit = unit_in(term.name);
    return unit ? std::optional(*unit * first->number) : std::nullopt;
  }
  if (is_one_of(term.name, {"cast", "trunc"}) || term.name.starts_with("toint") || term.name.starts_with("touint"))
    return first;
  if (!last) return std::nullopt;
  const bool is_unary = term.arguments.size() == 1;
  if (term.name == "+") return is_unary ? *first : *first + *last;
  if (term.name == "-" || term.name == "negate") return is_unary ? *first * -1 : *first + (*last * -1);
  if (term.name == "*") return first->is_number() ? *last * first->number : *first * last->number;
  return std::nullopt;
}

std::optional<std::pair<TermId, Grid>> rounding_of(const Term& call, const Terms& terms) {
  if (call.kind != Kind::kCall || call.arguments.empty()) return std::nullopt;
  const bool is_unit_first = is_one_of(call.name, {"date_trunc", "datetrunc", "time_bucket"});
  if (is_unit_first && call.arguments.size() < 2) return std::nullopt;
  const Term& first = terms[call.arguments[0]];
  const std::optional<Amount> period =
      is_unit_first ? (first.amount ? first.amount : unit_in(first.name)) : period_of(call, terms);
  Grid grid = period ? Grid::of(*period) : Grid();
  if (grid.is_exact()) return std::nullopt;
  // An odd mode starts the week on Monday, and any other on Sunday.
  const bool has_odd_mode =
      call.arguments.size() > 1 && is_one_of(terms[call.arguments[1]].name, {"1", "3", "5", "7", "9"});
  if (call.name == "tostartofweek" && !has_odd_mode) grid.phase -= kDay;
  return std::pair(call.arguments[is_unit_first ? 1 : 0], grid);
}

}  // namespace flowstone::check
