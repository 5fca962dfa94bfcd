#pragma once

#include <string_view>

#include "engine/dialect.h"
#include "manifest/model_config.h"

namespace flowstone {

/// These give the columns that `other` lacks by name, and the columns that it has.
Columns missing_from(Columns columns, const Columns& other, const Dialect& dialect);
Columns shared_with(Columns columns, const Columns& other, const Dialect& dialect);
/// The columns of `after` that have another type in `before`.
Columns retyped_from(Columns after, const Columns& before, const Dialect& dialect);

/// The table's columns once these changes are made.
Columns with_changes(Columns columns, const ColumnChanges& changes, const Dialect& dialect);

/// The columns to add to the table and to drop from it. Throws where the policy is to fail, calling the model one of
/// this `kind`.
ColumnChanges plan_columns(OnSchemaChange policy, const Columns& table, const Columns& batch, const Dialect& dialect,
                           std::string_view kind = "incremental");

}  // namespace flowstone
