#include "engine/query_log.h"

#include "engine/server_codes.h"

namespace flowstone {

bool flush_query_log(Executor& db) {
  // An older server can only flush all its logs at once.
  for (const char* statement : {"system flush logs query_log", "system flush logs"}) {
    try {
      db.lookup(statement);
      return true;
    } catch (const Error& error) {
      if (!is_refusal(error)) throw;
    }
  }
  return false;
}

}  // namespace flowstone
