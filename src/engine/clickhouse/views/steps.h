#pragma once

#include <optional>
#include <string>

#include "engine/clickhouse/views/journal.h"
#include "engine/clickhouse/views/server.h"

namespace flowstone::clickhouse::views {

/// The quick half of a change: does plan_steps(), or what an earlier run left of them. Returns why the target may
/// nevertheless have lost or doubled rows; nothing if it is exact. It leaves the consumers stopped.
std::optional<std::string> take_steps(Server& server, Journal& journal, const Change& change, bool resumed);

}  // namespace flowstone::clickhouse::views
