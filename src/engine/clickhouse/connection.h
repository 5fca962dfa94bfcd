#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "engine/clickhouse/pins.h"
#include "engine/clickhouse/transport.h"
#include "engine/connection.h"

namespace flowstone::clickhouse {

class HouseCluster;

/// What the connections of one engine share. Only `schema_exists` changes once they are in use.
struct Server {
  std::unique_ptr<Transport> transport;
  Settings settings;
  Pins pins;
  Strings features;
  bool may_replicate = false;  ///< False if the server is known to have no Keeper.
  std::string zone;
  std::string schema;
  std::atomic<bool> schema_exists = false;  ///< The server refuses each statement whose default database is missing.
  /// Creates the default database if it is missing, on the first call. Any thread may call it.
  std::function<void()> make_schema;

  /// Any thread may call it.
  std::function<Transport&(const std::string& address)> transport_to;
  const HouseCluster* cluster = nullptr;  ///< The profile's. If there is one, the next member is set too.
  std::function<void(const std::string& identity)> note_entry;  ///< Records which host a connection has reached.
};

/// Opens a connection. Its statements stop when `stopped` returns true, as well as on interrupt().
std::unique_ptr<Connection> connect(
    Server& server, bool (*stopped)() = [] { return false; });

}  // namespace flowstone::clickhouse
