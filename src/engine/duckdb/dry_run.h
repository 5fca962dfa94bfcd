#pragma once

#include <memory>

#include "engine/comparer.h"
#include "engine/dry_run.h"

namespace flowstone::duckdb {

/// Runs the strategy's own SQL on a temporary copy of the table, since a project may supply that SQL.
std::unique_ptr<DryRun> stage_dry_run(NodeBuild& build, const Comparer& comparer, const Store& store,
                                      const Write& write, const Columns& columns);

}  // namespace flowstone::duckdb
