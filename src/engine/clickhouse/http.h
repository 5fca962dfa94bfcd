#pragma once

#include "engine/clickhouse/transport.h"
#include "manifest/events.h"

namespace flowstone::clickhouse {

/// Sends nothing yet. The profile must outlive it.
std::unique_ptr<Transport> open_http(const Profile& profile, Events& events);

}  // namespace flowstone::clickhouse
