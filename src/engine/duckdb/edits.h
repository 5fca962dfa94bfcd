#pragma once

#include <memory>

#include "engine/writer.h"

namespace flowstone::duckdb {

/// Publishing applies the edits in place, inside the open transaction.
std::unique_ptr<Staged> stage_in_place(NodeBuild& build, Edits edits);

}  // namespace flowstone::duckdb
