#pragma once

#include "engine/clickhouse/profile.h"
#include "engine/connection.h"

// Flowstone does not speak ClickHouse's native protocol. For a profile that asks for it, it goes to the HTTP(S) port of
// the same server.
namespace flowstone::clickhouse {

/// The profile with that port. With `secure`, it is one for HTTPS.
Profile over_http(const Profile& native);

/// Throws unless the server that `db` has reached is the one that listens on the native port.
void check_same_server(Executor& db, const Profile& native, const Profile& http);

}  // namespace flowstone::clickhouse
