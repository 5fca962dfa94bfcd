#pragma once

#include <memory>

#include "engine/duckdb/profile.h"
#include "engine/writer.h"

namespace flowstone::duckdb {

/// On DuckDB every write joins the node's transaction, so the commit is what publishes it, and nothing is left for a
/// later run to finish.
std::unique_ptr<Writer> make_writer(NodeBuild& build, const Profile& profile);

}  // namespace flowstone::duckdb
