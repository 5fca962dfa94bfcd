#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "engine/duckdb/profile.h"
#include "engine/writer.h"

namespace flowstone::duckdb {

/// On DuckDB every write joins the node's transaction, so the commit is what publishes it, and nothing is left for a
/// later run to finish.
std::unique_ptr<Writer> make_writer(NodeBuild& build, const Profile& profile);

/// Runs the SQL that the macro of the write's strategy gives, with the rows of `batch` in place of the write's query.
/// Returns the number of rows written, if the last statement reports one.
std::optional<std::int64_t> run_strategy(NodeBuild& build, const Write& write, const Relation& batch,
                                         const Columns& columns);

}  // namespace flowstone::duckdb
