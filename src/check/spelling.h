#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "check/terms.h"

// What the engines' functions mean, where the rules depend on it. Names are in lower case.
namespace flowstone::check {

inline bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

inline bool is_inequality(std::string_view name) { return is_one_of(name, {"<", "<=", ">", ">="}); }

/// Whether a function of this name may round a time down.
bool may_round(std::string_view name);
/// The grid on which the value of a function that reads the clock lies. Nothing for any other function.
std::optional<Grid> clock_grid(std::string_view name);

/// The arguments of which a `case`, a `coalesce` or the like gives one. None for any other term.
std::vector<TermId> choices_of(const Term& call);

/// Gives a call the one spelling that the rules know: `not (a < b)` becomes `a >= b`, and `addDays(a, 3)` a sum.
/// Returns the term that the call equals, if it only changes a time's type or negates twice.
std::optional<TermId> respell(Term& call, Terms& terms);
/// The value of a constant, or of a call that makes a number or an interval of constants.
std::optional<Amount> amount_of(const Term& term, const Terms& terms);
/// The argument that a call rounds down, and to which periods.
std::optional<std::pair<TermId, Grid>> rounding_of(const Term& call, const Terms& terms);

}  // namespace flowstone::check
