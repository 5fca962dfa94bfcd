#pragma once

#include <optional>

#include "engine/clickhouse/http_client.h"
#include "engine/clickhouse/transport.h"

namespace flowstone::clickhouse {

/// The reply, if the statement succeeded. Throws if any part of the reply says that the statement failed, or if the
/// other end is not the kind of server that the profile describes. If the outcome is unknown, returns nothing, and
/// `exchange.failure` says why.
std::optional<Reply> read_reply(Exchange& exchange, const Profile& profile);

/// Whether the server or a proxy refused the request because it is busy. For a write, this is true only if the write
/// certainly did not run.
bool is_busy(const Exchange& exchange, bool writes);

/// The HTTP port that the native port names when it is sent a request for HTTP; negative for any other reply.
int http_port_in(const Exchange& exchange);

}  // namespace flowstone::clickhouse
