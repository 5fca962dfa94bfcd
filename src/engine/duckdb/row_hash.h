#pragma once

#include <string_view>

#include "engine/duckdb/library.h"

namespace flowstone::duckdb {

/// An SQL function of any number of values, which gives a BIGINT that is not negative. DuckDB's own `hash()` is made
/// for hash tables, and gives one result for many values that real data has side by side.
inline constexpr std::string_view kRowHash = "_flowstone_hash";

/// Adds that function to an open database. It is not stored in the file.
void register_row_hash(Handle database);
/// Whether the function can read values of this type.
bool can_hash(std::string_view type);

}  // namespace flowstone::duckdb
