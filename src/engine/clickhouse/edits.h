#pragma once

#include <memory>

#include "engine/writer.h"

namespace flowstone::clickhouse {

/// Stages edits that only remove and add rows, and whose queries may read temporary tables. They are published through
/// the journal, or by a copy of a table that allows no delete. Either way they fire no materialized view, and the rows
/// that other programs insert meanwhile are kept.
std::unique_ptr<Staged> stage_row_edits(NodeBuild& build, Edits edits);

}  // namespace flowstone::clickhouse
