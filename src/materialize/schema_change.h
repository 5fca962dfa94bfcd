#pragma once

#include "engine/column_changes.h"
#include "engine/writer.h"
#include "manifest/model_config.h"

namespace flowstone {

class Build;

/// What lets the model's table hold the batch with no value changed. It changes nothing; where nothing would do, it
/// throws and names the column.
Fit fit_table(Build& build, const Relation& batch, const Columns& batch_columns, OnSchemaChange policy);
/// Tells the user of each column that is about to get another type.
void announce_types(const Build& build, const Fit& fit);

}  // namespace flowstone
