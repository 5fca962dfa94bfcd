#include "engine/clickhouse/drain.h"

#include <chrono>
#include <string>
#include <thread>

#include "base/clock.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/tables.h"
#include "engine/server_codes.h"

namespace flowstone::clickhouse {
namespace {

constexpr double kPatienceSeconds = 3600;

/// `ages` is a query for the seconds that each has been under way.
void wait_for(Executor& db, const Relation& table, const std::string& ages) {
  const std::string oldest = fmt::format("select count(), toFloat64(max(age)) from {}", from_all_hosts(db, ages));
  // The first reply's time, since whatever began before then was running when it was asked for.
  for (Instant start = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    const double waited = start == 0 ? 0 : seconds_since(start);
    jinja::Values row;
    try {
      row = db.lookup(oldest).at(0);
    } catch (const Error& error) {
      if (!has_code(error, kAccessDenied)) throw;
      return;
    }
    if (!row[0].truthy() || row[1].as_float() < waited) return;
    if (start == 0) start = now();
    if (waited < kPatienceSeconds) continue;
    throw runtime_error("An insert into {} that began before the table was replaced is still running.", table.display())
        .hint("Run again when it has ended. That run adds its rows to the new table.");
  }
}

}  // namespace

void drain_inserts(Executor& db, const Relation& table) {
  wait_for(db, table,
           "select dateDiff('millisecond', first_update, now64(6)) / 1000 as age from system.asynchronous_inserts "
           "where " +
               located(table, "table"));
  // The server does not say which table an insert writes to. Any insert may reach one that a view or a Buffer feeds.
  const std::string name = fmt::format("regexpQuoteMeta({})", literal(table.identifier));
  wait_for(db, table,
           fmt::format(
               R"(select elapsed as age from system.processes where query_kind in ('Insert', 'AsyncInsertFlush') and ()"
               R"(match(query, '(?i)\\binto\\s+(table\\s+)?(\\S+\\.)?["`]?' || {0} || '(\\W|$)') or ()"
               R"(not match(query, '(?i)\\binto\\s+\\S*_flowstone_') and (select count() from system.tables where )"
               R"(engine in ('MaterializedView', 'Buffer') and match(create_table_query, '( TO |Buffer\\().?' || )"
               R"(regexpQuoteMeta({1}) || '\\W+' || {0} || '\\W')) > 0)))",
               name, literal(table.schema)));
}

}  // namespace flowstone::clickhouse
