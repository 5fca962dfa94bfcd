#include "compare/variants.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/clock.h"

namespace flowstone::compare {
namespace {

using Tokens = std::vector<SqlToken>;

constexpr std::int64_t kDay = 86400;

/// The index of the last token of a reading of the clock that starts at `at`; nothing if none does.
std::optional<std::size_t> clock_end(const Tokens& tokens, std::size_t at) {
  constexpr std::string_view kKeywords = "current_timestamp current_date current_time localtimestamp localtime";
  constexpr std::string_view kFunctions =
      "now now64 nowinblock today yesterday curdate utc_timestamp utctimestamp get_current_timestamp get_current_time "
      "current_localtimestamp current_localtime transaction_timestamp";
  if (at > 0 && (tokens[at - 1].is_symbol('.') || tokens[at - 1].is_word("as"))) return std::nullopt;
  const bool called = at + 1 < tokens.size() && tokens[at + 1].is_symbol('(');
  if (!tokens[at].is_one_of(kKeywords) && !(called && tokens[at].is_one_of(kFunctions))) return std::nullopt;
  std::size_t end = called ? at + 2 : at;
  while (end < tokens.size() && tokens[end].depth > tokens[at].depth) ++end;
  return end < tokens.size() ? std::optional(end) : std::nullopt;
}

/// A clock in a filter chooses rows, and moving it would say nothing about columns.
std::string with_clock_moved(std::string_view query, std::int64_t seconds, SqlSyntax syntax) {
  const Tokens tokens = tokenize_sql(query, syntax);
  std::map<int, bool> selecting;  // For the depth of each open query.
  Splice result(query);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const SqlToken& token = tokens[i];
    selecting.erase(selecting.upper_bound(token.depth), selecting.end());
    if (token.is_word("select") || token.is_word("with")) selecting[token.depth] = true;
    if (token.is_one_of("from where") && selecting.contains(token.depth) && !tokens[i - 1].is_word("distinct"))
      selecting[token.depth] = false;
    const std::optional<std::size_t> end = clock_end(tokens, i);
    if (!end || selecting.empty() || !selecting.rbegin()->second) continue;
    const std::string_view call(token.text.data(), tokens[*end].end());
    result.replace(call, token.is_one_of("current_date today yesterday curdate")
                             ? fmt::format("({} + {})", call, seconds / kDay)
                             : fmt::format("({} + interval {} second)", call, seconds));
    i = *end;
  }
  return result.text();
}

bool is_call(const Tokens& tokens, std::size_t at) {
  return tokens[at].kind == SqlToken::Kind::kWord && at + 1 < tokens.size() && tokens[at + 1].is_symbol('(');
}

/// The index of the bracket that closes the one at `open`; that of the last token if none does.
std::size_t closing(const Tokens& tokens, std::size_t open) {
  std::size_t end = open + 1;
  while (end < tokens.size() && tokens[end].depth > tokens[open].depth) ++end;
  return std::min(end, tokens.size() - 1);
}

std::string_view text_of(const Tokens& tokens, std::size_t first, std::size_t last) {
  return {tokens[first].text.data(), tokens[last].end()};
}

/// The text of the first argument between two brackets, which hold some.
std::string_view first_argument(const Tokens& tokens, std::size_t open, std::size_t close) {
  const std::size_t first = std::min(open + (tokens[open + 1].is_word("distinct") ? 2 : 1), close - 1);
  std::size_t end = first + 1;
  while (end < close &&
         (tokens[end].depth > tokens[open].depth + 1 || !(tokens[end].is_symbol(',') || tokens[end].is_word("order"))))
    ++end;
  return text_of(tokens, first, end - 1);
}

/// The index of the last token of the `filter` and the `over` that may follow the last bracket of a call.
std::size_t end_of_call(const Tokens& tokens, std::size_t close) {
  for (const std::string_view clause : {"filter", "over"}) {
    if (close + 2 < tokens.size() && tokens[close + 1].is_word(clause))
      close = tokens[close + 2].is_symbol('(') ? closing(tokens, close + 2) : close + 2;
  }
  return close;
}

/// The call that starts at `at`, which is moved to its last bracket. Nothing if it has no argument or is a window's.
std::optional<AggregateCall> read_call(const Tokens& tokens, std::size_t& at) {
  AggregateCall call{.name = lower(tokens[at].text)};
  std::size_t open = at + 1;
  if (const std::size_t next = closing(tokens, open) + 1; next < tokens.size() && tokens[next].is_symbol('(')) {
    open = next;
    call.has_parameters = true;
  }
  const std::size_t close = closing(tokens, open);
  if (close <= open + 1) return std::nullopt;
  const std::size_t first = open + (tokens[open + 1].is_word("distinct") ? 2 : 1);
  // `= any (...)` is no aggregate.
  if (tokens[first].is_one_of("select with from") ||
      (at > 0 && contains("=<>", tokens[at - 1].text) && call.name == "any"))
    return std::nullopt;
  for (std::size_t i = first + 1; i < close; ++i)
    call.has_order |= tokens[i].depth == tokens[open].depth + 1 && tokens[i].is_word("order");
  std::size_t after = close + 1;
  if (after + 1 < tokens.size() && tokens[after].is_word("filter")) after = closing(tokens, after + 1) + 1;
  if (first >= close || (after < tokens.size() && tokens[after].is_one_of("over within respect ignore")))
    return std::nullopt;
  call.text = text_of(tokens, at, close);
  call.inside = text_of(tokens, open + 1, close - 1);
  call.subject = first_argument(tokens, open, close);
  at = close;
  return call;
}

/// The index of the first of these words from `at` on, in the same query or bracket; else that of its end.
std::size_t next_of(const Tokens& tokens, std::size_t at, int depth, std::string_view words) {
  for (; at < tokens.size() && tokens[at].depth >= depth; ++at) {
    if (tokens[at].depth > depth || tokens[at - 1].is_symbol('.')) continue;
    const bool unites = tokens[at].is_one_of("union intersect except") && !tokens[at - 1].is_symbol('*');
    if (unites || tokens[at].is_one_of(words)) break;
  }
  return at;
}

/// The index of the bracket that opens the window of the call at `at`, wherever it is defined. Nothing if it has none.
std::optional<std::size_t> window_of(const Tokens& tokens, std::size_t at) {
  std::size_t over = closing(tokens, at + 1) + 1;
  if (over < tokens.size() && tokens[over].is_one_of("ignore respect")) over += 2;
  if (over + 1 >= tokens.size() || !tokens[over].is_word("over")) return std::nullopt;
  if (tokens[over + 1].is_symbol('(')) return over + 1;
  for (std::size_t i = over + 2; i + 2 < tokens.size(); ++i) {
    if (tokens[i].is_word(tokens[over + 1].text) && tokens[i + 1].is_word("as") && tokens[i + 2].is_symbol('('))
      return i + 2;
  }
  return std::nullopt;
}

}  // namespace

std::string in_later_run(std::string_view query, const Invocation& invocation, std::int64_t seconds, SqlSyntax syntax) {
  if (seconds == 0) return std::string(query);
  std::string sql = replace_all(query, invocation.id, std::string(invocation.id.rbegin(), invocation.id.rend()));
  const auto spelled = [&](std::int64_t later, std::string_view gap) {
    const std::string text = iso_timestamp(invocation.started_at + (later * 1'000'000));
    return replace_all(text.substr(0, text.find('.')), "T", gap);
  };
  for (const std::string_view gap : {" ", "T"}) sql = replace_all(sql, spelled(0, gap), spelled(seconds, gap));
  return with_clock_moved(sql, seconds, syntax);
}

std::string with_clock_stopped(Database& db, std::string_view statement) {
  const Dialect& dialect = db.dialect();
  const Tokens tokens = tokenize_sql(statement, dialect.traits().syntax);
  Splice result(statement);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::optional<std::size_t> end = clock_end(tokens, i);
    if (!end) continue;
    const std::string_view call(tokens[i].text.data(), tokens[*end].end());
    const std::string type = db.describe(fmt::format("(select {} as reading)", call)).at(0).type;
    const jinja::Value reading = db.lookup("select " + dialect.to_text(call)).at(0).at(0);
    result.replace(call, fmt::format("cast({} as {})", dialect.literal(reading.as_string()), type));
    i = *end;
  }
  return result.text();
}

bool draws(std::string_view query, SqlSyntax syntax) {
  const Strings starts = {"rand", "uuid", "gen_random_uuid", "generateuuid", "generateulid", "generatesnowflake"};
  const Tokens tokens = tokenize_sql(query, syntax);
  const auto is_draw = [&](const SqlToken& name, const SqlToken& next) {
    return next.is_symbol('(') &&
           std::ranges::any_of(starts, [&](const std::string& start) { return lower(name.text).starts_with(start); });
  };
  return std::ranges::adjacent_find(tokens, is_draw) != tokens.end();
}

std::string with_draws_at(End end, std::string_view query, SqlSyntax syntax) {
  const Tokens tokens = tokenize_sql(query, syntax);
  Splice result(query);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool is_fraction = tokens[i].is_one_of("random randcanonical");
    if (!is_call(tokens, i) || (!is_fraction && !tokens[i].is_one_of("rand rand32 rand64"))) continue;
    const std::string_view call = text_of(tokens, i, closing(tokens, i + 1));
    // The high whole numbers are primes, so that no remainder is 0 as well.
    const std::string_view high = is_fraction                   ? "0.999999999e0"
                                  : tokens[i].is_word("rand64") ? "18446744073709551557"
                                                                : "4294967291";
    result.replace(call,
                   fmt::format("(case when {} >= 0 then {:d} * {} else {} end)", call, end == End::kHigh, high, call));
    i = closing(tokens, i + 1);
  }
  return result.text();
}

std::string with_aggregates_at(End end, bool only_gathering, std::string_view query, const Comparer& comparer,
                               SqlSyntax syntax) {
  const Tokens tokens = tokenize_sql(query, syntax);
  Splice result(query);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    std::size_t last = i;
    const std::optional<AggregateCall> call = is_call(tokens, i) ? read_call(tokens, last) : std::nullopt;
    const std::optional<Extremes> ends = call ? comparer.extremes(*call) : std::nullopt;
    if (!call || !ends || (only_gathering && !ends->gathers)) continue;
    result.replace(call->text, end == End::kLow ? ends->low : ends->high);
    i = last;
  }
  return result.text();
}

std::string with_row_numbers_at(End end, std::string_view query, SqlSyntax syntax) {
  const Tokens tokens = tokenize_sql(query, syntax);
  Splice result(query);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!is_call(tokens, i) || !tokens[i].is_word("row_number")) continue;
    const std::string_view call = text_of(tokens, i, closing(tokens, i + 1));
    // A window's count runs up to the last row that ties with the current one.
    result.replace(call, end == End::kLow ? "rank()" : "count(*)");
  }
  return result.text();
}

std::string with_sums_at(End end, std::string_view query, const Comparer& comparer, SqlSyntax syntax) {
  // Each sum becomes several aggregates, which an engine can take a twentieth of a second to plan.
  constexpr int kMostSums = 64;
  // Each addition is off by at most 2^-53 of the sum of the absolute values, in either of two evaluations.
  constexpr double kErrorPerTerm = 2.3e-16;
  constexpr std::string_view kSums = "sum avg mean fsum favg kahan_sum sumkahan sumif avgif sumornull avgornull";
  constexpr std::string_view kSpreads =
      "stddev stddev_pop stddev_samp stddevpop stddevsamp variance var_pop var_samp varpop varsamp covar_pop "
      "covar_samp covarpop covarsamp corr";
  const Tokens tokens = tokenize_sql(query, syntax);
  Splice result(query);
  int sums = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool is_sum = tokens[i].is_one_of(kSums);
    if (!is_call(tokens, i) || (!is_sum && !tokens[i].is_one_of(kSpreads))) continue;
    const std::size_t close = closing(tokens, i + 1);
    if (close <= i + 2) continue;
    if (++sums > kMostSums) return std::string(query);
    const std::string_view call = text_of(tokens, i, end_of_call(tokens, close));
    const std::string_view term = first_argument(tokens, i + 1, close);
    const char* const stop = call.data() + call.size();
    const std::string size =
        is_sum ? fmt::format("{}abs({}){}", std::string_view(call.data(), term.data()), comparer.as_double(term),
                             std::string_view(term.data() + term.size(), stop))
               : fmt::format("64 * abs({})", call);
    // With unequal weights, the moves do not cancel in `sum(a) - sum(b)`.
    const std::div_t place = std::div(sums - 1, 4);
    const double weight = std::ldexp(1, place.rem) + (place.quot / 2.0);
    result.replace(call,
                   comparer.plus_if_float(
                       call, term,
                       fmt::format("({:e} * count(*){} * {})", kErrorPerTerm * (end == End::kHigh ? weight : -weight),
                                   std::string_view(tokens[close].text.data() + 1, stop), size)));
    i = end_of_call(tokens, close);
  }
  return result.text();
}

std::string with_ties_broken(const TieBreak& last, std::string_view query, SqlSyntax syntax) {
  constexpr std::string_view kHidden = "_flowstone_tie_break";
  constexpr std::string_view kByPlace =
      "lag lead laginframe leadinframe ntile first_value last_value nth_value first last any anylast any_value list "
      "array_agg string_agg grouparray";
  const Tokens tokens = tokenize_sql(query, syntax);
  const auto is_at = [&](std::size_t i, std::string_view words) {
    return i < tokens.size() && tokens[i].is_one_of(words);
  };
  std::map<std::size_t, std::string> additions;  // By the index of the token that each follows.
  std::map<std::size_t, int> closers;            // How many brackets close after the token with each index.
  std::map<int, Strings> values;                 // What tells the rows of each open query apart, by its depth.
  // Gives the index of the token that ends the sort keys, and whether there are any.
  const auto sort_keys = [&](std::size_t from, int depth, std::string_view ends) {
    const std::size_t end = next_of(tokens, from, depth, ends);
    return std::pair(end, next_of(tokens, from, depth, "order") < end);
  };
  const auto key = [&](bool is_sorted) {
    const std::string after = fmt::format(" {}", last.direction);
    return fmt::format("{} {}{} ", is_sorted ? "," : " order by",
                       values.empty() ? last.value : join(values.rbegin()->second, after + ", "), after);
  };
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const int depth = tokens[i].depth;
    values.erase(values.upper_bound(depth), values.end());
    if (tokens[i].is_word("select")) {
      const bool is_distinct = is_at(i + 1, "distinct");
      const bool picks = is_distinct && is_at(i + 2, "on");
      const std::size_t clause = last.avoids_star ? next_of(tokens, i + 1, depth, "group qualify") : tokens.size();
      values[depth] = {last.value};
      if (is_at(clause, "group") && !is_at(clause + 2, "all rollup cube grouping")) {
        const std::size_t end = next_of(tokens, clause + 1, depth, "having window qualify order limit fetch");
        if (end > clause + 2) values[depth] = split_list(text_of(tokens, clause + 2, end - 1), syntax);
      } else if (is_at(clause, "qualify")) {
        values[depth] = {std::string(kHidden)};
        additions[i] = fmt::format(" {}* exclude ({}) from (select", is_distinct && !picks ? "distinct " : "", kHidden);
        const std::size_t before_columns = picks ? closing(tokens, i + 3) : i + (is_distinct ? 1 : 0);
        additions[before_columns] += fmt::format(" {} as {}, ", last.value, kHidden);
        ++closers[next_of(tokens, clause, depth, "") - 1];
      }
      const auto [end, is_sorted] = sort_keys(i + 1, depth, "limit fetch settings");
      if (is_at(end, "limit fetch") || picks) additions[end - 1] = key(is_sorted);
    } else if (const auto open = is_call(tokens, i) ? window_of(tokens, i) : std::nullopt) {
      const auto [end, is_sorted] = sort_keys(*open + 1, tokens[*open].depth + 1, "rows range groups");
      if (is_at(end, "rows") || (is_at(i, kByPlace) && !is_at(end, "range groups"))) {
        const bool is_whole = !is_sorted && !is_at(end, "rows");
        additions[end - 1] =
            key(is_sorted) + (is_whole ? "rows between unbounded preceding and unbounded following" : "");
      }
    }
  }
  for (const auto& [after, count] : closers) additions[after].append(count, ')');
  Splice result(query);
  for (const auto& [after, text] : additions)
    result.replace(tokens[after].text.substr(tokens[after].text.size()), text);
  return result.text();
}

Strings separators_in(std::string_view query, SqlSyntax syntax) {
  const Tokens tokens = tokenize_sql(query, syntax);
  Strings found = {"','"};
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!is_call(tokens, i) ||
        !tokens[i].is_one_of("string_agg group_concat groupconcat listagg array_to_string arraystringconcat "
                             "list_aggregate list_aggr array_aggregate")) {
      continue;
    }
    for (std::size_t k = i + 2, close = closing(tokens, i + 1); k < close; ++k) {
      // With no separator, 'ab' and 'c' cannot be told from 'a' and 'bc'.
      if (tokens[k].kind == SqlToken::Kind::kString && tokens[k].depth == tokens[i].depth + 1 && tokens[k].text != "''")
        add_missing(found, {std::string(tokens[k].text)});
    }
  }
  return found;
}

bool orders_a_subquery(std::string_view query, SqlSyntax syntax) {
  std::set<int> queries;  // The depths of those that are open.
  for (const SqlToken& token : tokenize_sql(query, syntax)) {
    queries.erase(queries.upper_bound(token.depth), queries.end());
    if (token.is_word("select")) queries.insert(token.depth);
    if (token.is_word("order") && token.depth > 0 && queries.contains(token.depth)) return true;
  }
  return false;
}

}  // namespace flowstone::compare
