#pragma once

#include "engine/clickhouse/transport.h"
#include "manifest/events.h"

namespace flowstone::clickhouse {

/// Loads chDB, and gives its version.
std::string embedded_version();
/// Loads chDB and opens the profile's folder, once no other process has it open.
std::unique_ptr<Transport> open_embedded(const Profile& profile, Events& events);

}  // namespace flowstone::clickhouse
