#pragma once

#include <string>
#include <string_view>

#include "engine/dialect.h"

// From a seed's text to typed values. See Dialect::text_table and Dialect::parse_cell.
namespace flowstone::clickhouse {

Relation make_text_table(Executor& db, const Relation* owner, const Strings& names);
/// A blank cell gives NULL, which an insert turns into the default of a column that holds none.
std::string cell_value(std::string_view cell, std::string_view type);

}  // namespace flowstone::clickhouse
