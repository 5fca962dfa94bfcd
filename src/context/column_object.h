#pragma once

#include "engine/dialect.h"

namespace flowstone {

/// A list of columns as templates see them.
jinja::Value columns_value(const Columns& columns, const Dialect& dialect);
/// Converts a template's list of columns to Columns. An item may be a column or just its name.
Columns to_columns(const jinja::Value& values);

/// The value of `api.Column`.
jinja::Value column_class();

}  // namespace flowstone
