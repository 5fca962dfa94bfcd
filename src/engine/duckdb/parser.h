#pragma once

#include <string_view>

#include "engine/connection.h"
#include "engine/outline.h"

namespace flowstone::duckdb {

/// From the tree that `json_serialize_sql` gives.
outline::Query read_outline(Executor& db, std::string_view query);

}  // namespace flowstone::duckdb
