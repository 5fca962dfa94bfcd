#include "engine/clickhouse/grammar.h"

#include <algorithm>
#include <array>
#include <utility>

namespace flowstone::clickhouse {
namespace {

using sql::Query;

/// Extends `left` by one operator, and counts the level that this may add.
void append(Query& left, std::string_view name, Query right, bool is_own, int& depth) {
  using enum Query::Kind;
  const Query::Kind kind = name.starts_with("UNION") ? kUnion : (name.starts_with("EXCEPT") ? kExcept : kIntersect);
  const bool distinct = name.ends_with("DISTINCT");
  if (!is_own || left.kind != kind || left.distinct != distinct) {
    sql::Nesting::check(++depth);
    left = {.kind = kind, .distinct = distinct, .branches = sql::list_of(std::move(left))};
  }
  left.branches.push_back(std::move(right));
}

}  // namespace

bool is_aggregate(std::string_view name, const Aggregates& aggregates) {
  constexpr auto kCombinators =
      std::to_array<std::string_view>({"if", "array", "map", "simplestate", "state", "merge", "foreach", "ordefault",
                                       "ornull", "distinct", "resample", "argmin", "argmax"});
  for (std::string rest = lower(name); !aggregates.empty();) {
    if (aggregates.contains(rest)) return true;
    const auto* suffix = std::ranges::find_if(kCombinators, [&](std::string_view c) { return rest.ends_with(c); });
    if (suffix == kCombinators.end()) break;
    rest.resize(rest.size() - suffix->size());
  }
  return false;
}

Query combine(std::vector<Query> selects, const Strings& operators, int depth) {
  if (selects.size() == 1) return std::move(selects[0]);
  // The `with` of the first select serves them all.
  std::vector<sql::Definition> with = std::exchange(selects.at(0).with, {});
  Query out;
  for (std::size_t first = 0, next = 1; first < selects.size(); first = next++) {
    // `intersect` binds more tightly than the others.
    int inner = depth;
    for (; next < selects.size() && operators.at(next - 1).starts_with("INTERSECT"); ++next)
      append(selects[first], operators[next - 1], std::move(selects[next]), next > first + 1, inner);
    if (first == 0) {
      out = std::move(selects[0]);
    } else {
      append(out, operators.at(first - 1), std::move(selects[first]), first > 1, depth);
    }
  }
  out.with = std::move(with);
  return out;
}

sql::Join& add_join(Query& query, sql::Input right, const Strings& words) {
  using enum sql::Join::Kind;
  using enum sql::Join::Match;
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  sql::Join join{.kind = has("LEFT") ? kLeft : (has("RIGHT") ? kRight : (has("FULL") ? kFull : kInner)),
                 .match = has("ANY") ? kAny : (has("ASOF") ? kAsOf : (has("PASTE") ? kByPosition : kAll)),
                 .natural = has("NATURAL")};
  if (has("CROSS") || has("COMMA")) join.kind = kCross;
  if (has("SEMI")) join.kind = has("RIGHT") ? kRightSemi : kSemi;
  if (has("ANTI")) join.kind = has("RIGHT") ? kRightAnti : kAnti;
  sql::Input& from = query.from.at(0);
  from = {.kind = sql::Input::Kind::kJoin,
          .inputs = sql::list_of(std::move(from), std::move(right)),
          .join = std::move(join)};
  return from.join;
}

}  // namespace flowstone::clickhouse
