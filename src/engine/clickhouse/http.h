#pragma once

#include "engine/clickhouse/transport.h"
#include "manifest/events.h"

namespace flowstone::clickhouse {

/// Sends nothing yet. The profile must outlive it.
/// `session_suffix` keeps apart the sessions of one tag that two transports open on one server.
std::unique_ptr<Transport> open_http(const Profile& profile, Events& events, std::string session_suffix = "");

}  // namespace flowstone::clickhouse
