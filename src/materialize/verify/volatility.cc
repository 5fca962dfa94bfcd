#include "materialize/verify/volatility.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <thread>

#include "base/clock.h"
#include "jinja/ops.h"

namespace flowstone::verify {
namespace {

using Tokens = std::vector<SqlToken>;

constexpr std::int64_t kDay = 86400;
/// It changes every part of a date and a time.
constexpr std::int64_t kFarAhead = (400 * kDay) + 3661;

bool is_one_of(const SqlToken& token, std::string_view words) {
  return token.kind == SqlToken::Kind::kWord && contains(words, "|" + lower(token.text) + "|");
}

/// The index of the last token of a reading of the clock that starts at `at`; nothing if none does.
std::optional<std::size_t> clock_end(const Tokens& tokens, std::size_t at) {
  constexpr std::string_view kKeywords = "|current_timestamp|current_date|current_time|localtimestamp|localtime|";
  constexpr std::string_view kFunctions =
      "|now|now64|nowinblock|today|yesterday|curdate|utc_timestamp|utctimestamp|get_current_timestamp|get_current_time|"
      "current_localtimestamp|current_localtime|transaction_timestamp|";
  if (at > 0 && (tokens[at - 1].is_symbol('.') || tokens[at - 1].is_word("as"))) return std::nullopt;
  const bool called = at + 1 < tokens.size() && tokens[at + 1].is_symbol('(');
  if (!is_one_of(tokens[at], kKeywords) && !(called && is_one_of(tokens[at], kFunctions))) return std::nullopt;
  std::size_t end = called ? at + 2 : at;
  while (end < tokens.size() && tokens[end].depth > tokens[at].depth) ++end;
  return end < tokens.size() ? std::optional(end) : std::nullopt;
}

/// A clock in a filter chooses rows, and moving it would say nothing about columns.
std::string with_clock_moved(std::string_view query, std::int64_t seconds, SqlSyntax syntax) {
  const Tokens tokens = tokenize_sql(query, syntax);
  std::map<int, bool> selecting;  // For the depth of each open query.
  std::string result;
  const char* copied = query.data();
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const SqlToken& token = tokens[i];
    selecting.erase(selecting.upper_bound(token.depth), selecting.end());
    if (token.is_word("select") || token.is_word("with")) selecting[token.depth] = true;
    if (is_one_of(token, "|from|where|") && selecting.contains(token.depth) && !tokens[i - 1].is_word("distinct"))
      selecting[token.depth] = false;
    const std::optional<std::size_t> end = clock_end(tokens, i);
    if (!end || selecting.empty() || !selecting.rbegin()->second) continue;
    const std::string_view call(token.text.data(), tokens[*end].text.data() + tokens[*end].text.size());
    result.append(copied, call.data());
    result += is_one_of(token, "|current_date|today|yesterday|curdate|")
                  ? fmt::format("({} + {})", call, seconds / kDay)
                  : fmt::format("({} + interval {} second)", call, seconds);
    copied = call.data() + call.size();
    i = *end;
  }
  return result.append(copied, query.data() + query.size());
}

/// Three figures for each field, after the number of rows. Sums of floats are compared as such, as hashes of them
/// would differ by rounding.
std::string summary(const Layout& layout, int order, std::string_view query) {
  std::string sql = fmt::format("select {} as _flowstone_order, count(*)", order);
  for (const Field& field : layout.fields) {
    const std::string finite =
        fmt::format("case when abs({0}) < 1e300 then cast({0} as double) else 0e0 end", field.value.name);
    sql += field.is_float ? fmt::format(", sum({0}), sum(abs({0}))", finite)
                          : fmt::format(", sum({}), 0", layout.comparer.hash({field.value}));
    sql += layout.dialect.family(field.value.type) == TypeFamily::kTimestamp
               ? fmt::format(", min(case when {} then 1 else 0 end)", layout.comparer.is_now(field.value))
               : ", 0";
  }
  return fmt::format("{} from (\n{}\n)", sql, query);
}

std::size_t figures_of(std::size_t field) { return 2 + (3 * field); }

/// A clock in a view that the query reads cannot be moved, so it is known by its time.
Strings clock_fields(const Layout& layout, const std::string& query, const jinja::Values& figures) {
  const auto read = [&](const jinja::Values& row) {
    Strings names;
    for (std::size_t i = 0; i < layout.fields.size(); ++i) {
      if (row[figures_of(i) + 2].truthy()) names.push_back(layout.fields[i].name);
    }
    return names;
  };
  if (read(figures).empty() || layout.dialect.traits().transactions) return read(figures);
  // Rows that were written within this very second look the same, but not for long.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return read(layout.db.lookup(summary(layout, 0, query)).at(0));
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

bool looks_volatile(const std::string& query, const Variant& variant, SqlSyntax syntax) {
  const Strings starts = {"rand", "uuid", "gen_random_uuid", "generateuuid", "generateulid", "generatesnowflake"};
  const Tokens tokens = tokenize_sql(query, syntax);
  const auto draws = [&](const SqlToken& name, const SqlToken& next) {
    return next.is_symbol('(') &&
           std::ranges::any_of(starts, [&](const std::string& start) { return lower(name.text).starts_with(start); });
  };
  return std::ranges::adjacent_find(tokens, draws) != tokens.end() || variant(kFarAhead) != query;
}

std::optional<Strings> find_volatile(const Layout& layout, const std::string& query, const Variant& variant) {
  // Where the time also chooses rows, a smaller step may leave them the same.
  for (const std::int64_t seconds : {kFarAhead, std::int64_t{1}, std::int64_t{0}}) {
    // In one statement, both see the same rows of a source that is being written.
    const std::vector<jinja::Values> rows =
        layout.db.lookup(fmt::format("select * from (\n{}\nunion all\n{}\n) order by _flowstone_order",
                                     summary(layout, 0, query), summary(layout, 1, variant(seconds))));
    const jinja::Values& first = rows.at(0);
    const jinja::Values& second = rows.at(1);
    if (!jinja::equal(first[1], second[1])) continue;
    if (!first[1].truthy()) return Strings{};
    Strings names = clock_fields(layout, query, first);
    for (std::size_t i = 0; i < layout.fields.size(); ++i) {
      const Field& field = layout.fields[i];
      const std::size_t at = figures_of(i);
      const bool same = field.is_float ? std::abs(first[at].as_float() - second[at].as_float()) <=
                                             std::max(layout.tolerance(field), 1e-9) * (first[at + 1].as_float() + 1)
                                       : jinja::equal(first[at], second[at]);
      if (!same) names.push_back(field.name);
    }
    return names;
  }
  return std::nullopt;
}

}  // namespace flowstone::verify
