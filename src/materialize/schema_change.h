#pragma once

#include "engine/writer.h"
#include "manifest/model_config.h"

namespace flowstone {

class Build;

/// The columns to add to the table and to drop from it. Throws where the policy is to fail, calling the model one of
/// this `kind`.
ColumnChanges plan_columns(OnSchemaChange policy, const Columns& table, const Columns& batch, const Dialect& dialect,
                           std::string_view kind = "incremental");

/// What lets the model's table hold the batch with no value changed. It changes nothing; where nothing would do, it
/// throws and names the column.
Fit fit_table(Build& build, const Relation& batch, const Columns& batch_columns, OnSchemaChange policy);

}  // namespace flowstone
