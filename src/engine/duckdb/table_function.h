#pragma once

#include "engine/node_build.h"

namespace flowstone::duckdb {

/// The materialization `table_function`. It stores the query as a function of the model's `parameters` that gives a
/// table.
Response build_table_function(NodeBuild& build);

}  // namespace flowstone::duckdb
