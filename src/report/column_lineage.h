#pragma once

#include <string>

#include "manifest/column_lineage.h"
#include "manifest/manifest.h"

namespace flowstone {

/// The `nodes` of column_lineage.json: a new dict, by unique id, with no secret in it.
Value column_lineage_value(const ColumnLineage& lineage);

/// `{unique_id, column}`. The id is None for a table that the project does not declare, and the column for all rows.
Value origin_value(const Origin& origin);

}  // namespace flowstone
