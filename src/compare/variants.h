#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/comparer.h"
#include "engine/database.h"
#include "manifest/invocation.h"

// Rewriting a query into others that it could just as well have been: at a later time, with other random numbers, or
// with its rows in another order.
namespace flowstone::compare {

/// So many seconds change every part of a date and a time.
inline constexpr std::int64_t kFarAhead = (400 * 86400) + 3661;

enum class End : std::uint8_t { kLow, kHigh };

/// The query as a run would send it that started so many seconds later. The invocation's id and time are replaced
/// where it spells them out, and each reading of the clock in a select list is moved on.
std::string in_later_run(std::string_view query, const Invocation& invocation, std::int64_t seconds, SqlSyntax syntax);
/// The statement with each reading of the clock replaced by what it gives now, so that it can be run twice alike.
std::string with_clock_stopped(Database& db, std::string_view statement);
/// Whether the query calls a function that gives random numbers or new ids.
bool draws(std::string_view query, SqlSyntax syntax);
/// The query with each random number at one end of its range. Two draws may agree by chance, and the two ends do not.
std::string with_draws_at(End end, std::string_view query, SqlSyntax syntax);

/// The query with each aggregate that goes by the order of its rows at one end of what it may give. With
/// `only_gathering`, just those that keep all their values, such as a list with no `order by`.
std::string with_aggregates_at(End end, bool only_gathering, std::string_view query, const Comparer& comparer,
                               SqlSyntax syntax);
/// The query with each `row_number` at the least or the greatest that it may be for its row.
std::string with_row_numbers_at(End end, std::string_view query, SqlSyntax syntax);
/// The query with each sum of floats moved by as much as the order of its terms can change it. A query with very many
/// sums is given back as it is.
std::string with_sums_at(End end, std::string_view query, const Comparer& comparer, SqlSyntax syntax);

/// A last sort key.
struct TieBreak {
  std::string value;
  std::string_view direction;
  /// For an engine that takes `value`, which has a star, neither in `qualify` nor after `group by`. The first then
  /// reads it from a hidden column, and the second sorts by the keys of its groups.
  bool avoids_star = false;
};

/// The query with one more sort key for each `limit`, `distinct on`, and window that picks a row by its place.
std::string with_ties_broken(const TieBreak& last, std::string_view query, SqlSyntax syntax);
/// The string literals with which the query joins values into a text.
Strings separators_in(std::string_view query, SqlSyntax syntax);
/// Whether a subquery or a CTE has an `order by`, which may be meant for an aggregate that reads it.
bool orders_a_subquery(std::string_view query, SqlSyntax syntax);

}  // namespace flowstone::compare
