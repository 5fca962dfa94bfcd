#pragma once

#include "engine/clickhouse/transport.h"
#include "manifest/events.h"

namespace flowstone::clickhouse {

/// Makes an HTTP transport, and sends nothing yet. The profile must outlive it. `session_suffix` keeps sessions apart
/// when two transports open the same tag on one server.
std::unique_ptr<Transport> open_http(const Profile& profile, Events& events, std::string session_suffix = "");

}  // namespace flowstone::clickhouse
