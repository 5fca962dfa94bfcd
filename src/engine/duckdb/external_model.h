#pragma once

#include "engine/node_build.h"

namespace flowstone::duckdb {

/// The materialization `external`. It writes the query's rows to files, and makes a view that reads them.
Response build_external(NodeBuild& build);
/// For Materialization::settings: where its files go, and how they are written.
std::string external_settings(NodeBuild& build);

}  // namespace flowstone::duckdb
