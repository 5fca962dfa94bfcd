#include "engine/clickhouse/query_log.h"

#include "engine/clickhouse/server_codes.h"

namespace flowstone::clickhouse {

bool flush_query_log(Executor& db) {
  for (const char* statement : kFlushStatements) {
    try {
      db.lookup(statement);
      return true;
    } catch (const Error& error) {
      if (!is_refusal(error)) throw;
    }
  }
  return false;
}

}  // namespace flowstone::clickhouse
