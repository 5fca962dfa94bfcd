#pragma once

#include <optional>

#include "engine/clickhouse/http_client.h"
#include "engine/clickhouse/transport.h"

namespace flowstone::clickhouse {

/// The reply, if the statement succeeded. Throws if it failed, wherever in the reply that is said, or if the other
/// end is not what the profile takes it for. If neither is known, gives nothing, and `exchange.failure` says why.
std::optional<Reply> read_reply(Exchange& exchange, const Profile& profile);

/// Whether the server or a proxy turned the request away for now. For a write, only if it is sure not to have run.
bool is_busy(const Exchange& exchange, bool writes);

}  // namespace flowstone::clickhouse
