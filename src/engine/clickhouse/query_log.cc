#include "engine/clickhouse/query_log.h"

#include "engine/clickhouse/server_codes.h"

namespace flowstone::clickhouse {

Strings flush_statements(std::string_view log, std::string_view clause) {
  return {fmt::format("system flush logs{} {}", clause, log), fmt::format("system flush logs{}", clause)};
}

bool flush_log(Executor& db, std::string_view log, std::string_view clause) {
  for (const std::string& statement : flush_statements(log, clause)) {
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
