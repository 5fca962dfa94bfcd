#pragma once

#include <string>
#include <string_view>

#include "engine/connection.h"
#include "sql/tree.h"

namespace flowstone::duckdb {

/// Reads what `json_serialize_sql` gives.
sql::Tree parse_query(Executor& db, std::string_view query);
std::string print_query(Executor& db, std::string_view serialized);

}  // namespace flowstone::duckdb
