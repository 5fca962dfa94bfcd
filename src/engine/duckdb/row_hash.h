#pragma once

#include <string_view>

#include "engine/duckdb/library.h"

namespace flowstone::duckdb {

/// The name of an SQL function that hashes any number of values to a BIGINT that is not negative. DuckDB's own `hash()`
/// is made for hash tables, and collides on values that occur together in real data.
inline constexpr std::string_view kRowHash = "_flowstone_hash";

/// Adds the function kRowHash to an open database. It is not stored in the file.
void register_row_hash(Handle database);
/// Whether kRowHash can read values of this type.
bool can_hash(std::string_view type);

}  // namespace flowstone::duckdb
