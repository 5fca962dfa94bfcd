#pragma once

#include <string>

#include "engine/dialect.h"

namespace flowstone::duckdb {

std::string append_sql(const Increment& increment);
std::string delete_insert_sql(const Increment& increment, const Dialect& dialect);
/// Reads dbt-duckdb's `merge_*` configs, and throws for one that is malformed.
std::string merge_sql(const Increment& increment, const Dialect& dialect);

/// The condition that a row of the table and one of the batch agree in the column, if it is pinned; otherwise "".
std::string agreement(const Increment& increment, const Column& column, std::string_view stored,
                      std::string_view given);

/// The columns' names in quotes, each after `prefix`, with commas between.
std::string column_list(const Columns& columns, std::string_view prefix = "");

}  // namespace flowstone::duckdb
