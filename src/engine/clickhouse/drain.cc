#include "engine/clickhouse/drain.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <thread>

#include "base/clock.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/tables.h"

namespace flowstone::clickhouse {
namespace {

constexpr double kPatienceSeconds = 3600;

/// `ages` is a query for the seconds that each write has been under way.
void wait_for(Executor& db, const Relation& table, const std::string& ages) {
  const std::string oldest = fmt::format("select count(), toFloat64(max(age)) from {}", from_all_hosts(db, ages));
  // The wait counts from the first reply, so a write that is younger than the wait began after the swap.
  for (Instant start = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    const double waited = start == 0 ? 0 : seconds_since(start);
    const std::optional<jinja::Values> row = row_if_granted(db, oldest);
    if (!row || !row->at(0).truthy() || row->at(1).as_float() < waited) return;
    if (start == 0) start = now();
    if (waited < kPatienceSeconds) continue;
    throw runtime_error("A write to {} that began before the table was replaced is still running.", table.display())
        .hint("Run again when it has ended. That run adds its rows to the new table.");
  }
}

/// SQL for a regular expression that matches any of the names.
std::string any_of(const Strings& names) {
  Strings quoted;
  for (const std::string& name : names) quoted.push_back(fmt::format("regexpQuoteMeta({})", literal(name)));
  return fmt::format("'(' || {} || ')'", join(quoted, " || '|' || "));
}

/// The table's name, and those of the tables whose inserts reach it through materialized views or a Buffer.
Strings feeding_names(Executor& db, const Relation& table) {
  Strings names = {table.identifier};
  for (Strings last = names; !last.empty(); names.insert(names.end(), last.begin(), last.end())) {
    const std::string writers =
        fmt::format(R"(select name from system.tables where engine in ('MaterializedView', 'Buffer') and )"
                    R"(match(create_table_query, '( TO \\S+\\.`?|Buffer\\(\\S+ .)' || {} || '\\W'))",
                    any_of(last));
    last.clear();
    for (const auto& row : db.lookup(fmt::format(
             "with (select groupArray(name) from ({})) as writers select distinct name from system.tables where "
             "has(writers, name) or hasAny(dependencies_table, writers)",
             writers))) {
      if (std::ranges::count(names, row[0].as_string()) == 0) last.emplace_back(row[0].as_string());
    }
  }
  return names;
}

}  // namespace

void drain_writes(Executor& db, const Relation& table) {
  wait_for(db, table,
           "select dateDiff('millisecond', first_update, now64(6)) / 1000 as age from system.asynchronous_inserts "
           "where " +
               located(table, "table"));
  const std::string writes =
      "select elapsed as age from system.processes where query_kind in ('Insert', 'AsyncInsertFlush', 'Alter', "
      "'Update', 'Delete')";
  // Listing every table can be slow, and is of no use while nothing is written anywhere.
  const auto running = row_if_granted(db, "select count() from " + from_all_hosts(db, writes));
  if (!running || !running->at(0).truthy()) return;
  // The server does not say which table a statement writes to, so that is read from its text.
  const auto names_after = [](std::string_view words, const Strings& names) {
    constexpr std::string_view kGap = R"((?:\\s|/\\*.*?\\*/|--[^\\n]*\\n)*)";
    return fmt::format(
        R"(match(query, '(?is)\\b{0}\\b{1}(?:table\\b{1})?(?:[^\\s.]+{1}\\.{1})?["`]?' || {2} || '(\\W|$)'))", words,
        kGap, any_of(names));
  };
  wait_for(db, table,
           fmt::format("{} and ({} or {})", writes, names_after("into", feeding_names(db, table)),
                       names_after(R"((?:alter|update|delete\\s+from))", {table.identifier})));
}

}  // namespace flowstone::clickhouse
