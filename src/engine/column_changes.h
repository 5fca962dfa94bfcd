#pragma once

#include <string_view>

#include "engine/dialect.h"
#include "manifest/model_config.h"

namespace flowstone {

/// The columns to add to the table and to drop from it. Throws where the policy is to fail, calling the model one of
/// this `kind`.
ColumnChanges plan_columns(OnSchemaChange policy, const Columns& table, const Columns& batch, const Dialect& dialect,
                           std::string_view kind = "incremental");

}  // namespace flowstone
