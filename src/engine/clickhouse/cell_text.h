#pragma once

#include <string>
#include <string_view>

#include "engine/dialect.h"

// SQL that turns a seed's text into typed values. See Dialect::text_table and Dialect::parse_cell.
namespace flowstone::clickhouse {

Relation make_text_table(Executor& db, const Relation* owner, const Strings& names);
/// The SQL for a cell's value in this type. A blank cell gives NULL, which an insert turns into the column's default if
/// the column is not Nullable.
std::string cell_value(std::string_view cell, std::string_view type);

}  // namespace flowstone::clickhouse
