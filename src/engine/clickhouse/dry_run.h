#pragma once

#include <memory>

#include "engine/comparer.h"
#include "engine/dry_run.h"

namespace flowstone::clickhouse {

/// Reads the table without the rows that the strategy replaces, together with the batch. It copies the table only if
/// its engine would merge those rows.
std::unique_ptr<DryRun> stage_dry_run(NodeBuild& build, const Comparer& comparer, const Store& store,
                                      const Write& write, const Columns& columns);

}  // namespace flowstone::clickhouse
