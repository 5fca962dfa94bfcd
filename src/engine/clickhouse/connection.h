#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "engine/clickhouse/transport.h"
#include "engine/connection.h"

namespace flowstone::clickhouse {

/// What the connections of one engine share. Only `schema_exists` changes once they are in use.
struct Server {
  std::unique_ptr<Transport> transport;
  Settings settings;
  std::string zone;
  std::string schema;
  std::atomic<bool> schema_exists = false;  ///< The server refuses each statement whose default database is missing.
};

/// `stopped` is asked besides interrupt().
std::unique_ptr<Connection> connect(
    Server& server, bool (*stopped)() = [] { return false; });

}  // namespace flowstone::clickhouse
