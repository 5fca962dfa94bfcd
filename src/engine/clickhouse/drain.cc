#include "engine/clickhouse/drain.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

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

/// What may stand between two words of a statement.
constexpr std::string_view kGap = R"((?:\\s|/\\*.*?\\*/|--[^\\n]*\\n)*)";
constexpr std::string_view kWrites =
    "from system.processes where query_kind in ('Insert', 'AsyncInsertFlush', 'Alter', 'Update', 'Delete')";

/// The condition that `text` has the table's name after `pattern`. The name counts if the text also names the table's
/// database, or if `database` is that one.
std::string names_after(std::string_view text, std::string_view pattern, const Relation& table,
                        std::string_view database) {
  return fmt::format(R"((match({0}, '(?is){1}' || regexpQuoteMeta({2}) || '(\\W|$)') and )"
                     "({3} = {4} or position({0}, {4}) > 0))",
                     text, pattern, literal(table.identifier), database, literal(table.schema));
}

/// The condition that a running statement has the table's name after these words. The server does not say which table
/// a statement writes to, so that is read from its text.
std::string statement_on(std::string_view words, const Relation& table) {
  return names_after("query", fmt::format(R"(\\b{0}\\b{1}(?:table\\b{1})?(?:[^\\s.]+{1}\\.{1})?["`]?)", words, kGap),
                     table, "current_database");
}

std::string inserts_into(const Relation& table) {
  // A table function that names this server writes to the table with no statement of its own.
  return fmt::format("{} or {}", statement_on("into", table),
                     names_after("query", R"(\\bfunction\\W+(remote|cluster).*\\W)", table, "current_database"));
}

std::string writes_to(const Relation& table) {
  return fmt::format("{} or {}", inserts_into(table), statement_on(R"((?:alter|update|delete\\s+from))", table));
}

/// The condition that a row of `system.tables` passes the rows that it gets on to the table.
std::string forwards_to(const Relation& table) {
  return fmt::format(
      "(engine in ('MaterializedView', 'Buffer', 'Distributed', 'Alias', 'Remote', 'RemoteSecure', 'Proxy') and {})",
      names_after("create_table_query",
                  R"(( TO \\S+\\.`?|(ENGINE =|AS) (Buffer|Distributed|Alias|remote|cluster)\\w*\\((.*\\W)?))", table,
                  "database"));
}

/// The tables whose inserts reach this one, through materialized views or tables that forward them.
std::vector<Relation> feeders_of(Executor& db, const Relation& table) {
  std::vector<Relation> found = {table};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const auto& row : db.lookup(fmt::format(
             "with (select groupArray((database, name)) from system.tables where {}) as writers select database, name "
             "from system.tables where has(writers, (database, name)) or "
             "hasAny(arrayZip(dependencies_database, dependencies_table), writers)",
             forwards_to(found[next])))) {
      Relation feeder = table.sibling(std::string(row[1].as_string()));
      feeder.schema = row[0].as_string();
      if (std::ranges::count(found, feeder.display(), &Relation::display) == 0) found.push_back(std::move(feeder));
    }
  }
  found.erase(found.begin());
  return found;
}

void wait_for_statements(Executor& db, const Relation& table) {
  const std::string ages = fmt::format("select elapsed as age {}", kWrites);
  // Listing every table can be slow, and is of no use while nothing is written anywhere.
  const auto running = row_if_granted(db, "select count() from " + from_all_hosts(db, ages));
  if (!running || !running->at(0).truthy()) return;
  Strings conditions = {writes_to(table)};
  for (const Relation& feeder : feeders_of(db, table)) conditions.push_back(inserts_into(feeder));
  wait_for(db, table, fmt::format("{} and ({})", ages, join(conditions, " or ")));
}

}  // namespace

std::string count_of_forwarders(const Relation& table) {
  return fmt::format("(select count() from system.tables where {})", forwards_to(table));
}

std::string count_of_open_writes(const Relation& table) {
  return fmt::format("(select count() {} and ({})) + (select count() from system.asynchronous_inserts where {})",
                     kWrites, writes_to(table), located(table, "table"));
}

void drain_writes(Executor& db, const Relation& table) {
  // An asynchronous insert is first a statement, then an entry in the queue, and then the statement that flushes it.
  wait_for_statements(db, table);
  wait_for(db, table,
           "select dateDiff('millisecond', first_update, now64(6)) / 1000 as age from system.asynchronous_inserts "
           "where " +
               located(table, "table"));
  wait_for_statements(db, table);
}

}  // namespace flowstone::clickhouse
