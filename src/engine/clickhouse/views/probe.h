#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "engine/clickhouse/views/change.h"
#include "engine/clickhouse/views/server.h"

namespace flowstone::clickhouse::views {

/// The server's refusal of the query; "" if it accepts it.
std::string fault_in(Server& server, std::string_view query);

/// Makes the feed's view and drops it again, so that what the server would refuse is found out while the old pipeline
/// is whole. The view reads an empty stand-in for its source: on the source, it would take a queue's messages, and
/// could fail an insert.
///
/// Gives the source's columns that the query needs; none if the query cannot read another table in the source's place.
Columns probe(Server& server, const Change& change, std::size_t index);

}  // namespace flowstone::clickhouse::views
