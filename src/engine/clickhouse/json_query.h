#pragma once

#include <string_view>

#include "engine/clickhouse/grammar.h"

namespace flowstone::clickhouse {

/// Reads what `parseQueryToJSON` gives.
sql::Query read_json(std::string_view text, const Aggregates& aggregates);

}  // namespace flowstone::clickhouse
