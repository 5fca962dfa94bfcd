#pragma once

#include <string>

#include "manifest/node.h"

namespace flowstone::duckdb {

/// A source's `external_location`, with its placeholders filled in, as SQL for a `from`; "" if it has none.
std::string external_location(const Node& source);

/// Throws for a source that dbt-duckdb loads with a plugin each time it is read. Its table would be stale or missing.
void refuse_plugin(const Node& source);

}  // namespace flowstone::duckdb
