#pragma once

#include <string>
#include <string_view>

#include "context/context.h"
#include "engine/dialect.h"

// The rows of a `given` or an `expect`, as SQL. `rows` is a list of dicts, and `owner` says whose they are in errors.
namespace flowstone::unit {

/// The column of exactly this name, else one whose name differs in case; null if there is neither.
const Column* column_named(const Columns& columns, std::string_view name);

/// The columns that any of the rows names, in their own order.
Columns columns_used(const Columns& columns, const Value& rows, std::string_view owner);

/// A query that gives the rows, in these columns and types. A cell that a row leaves out is empty.
std::string rows_sql(Context& context, const Columns& columns, const Value& rows, std::string_view owner);

Strings quoted_names(const Dialect& dialect, const Columns& columns);

}  // namespace flowstone::unit
