#pragma once

#include "engine/node_build.h"

namespace flowstone::duckdb {

/// The materialization `external`. It writes the query's rows to files, and makes a view that reads them.
Response build_external(NodeBuild& build);

}  // namespace flowstone::duckdb
