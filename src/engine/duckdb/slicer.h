#pragma once

#include <memory>

#include "engine/duckdb/row_groups.h"

namespace flowstone::duckdb {

std::unique_ptr<Slicer> make_slicer(RowGroups& row_groups);

}  // namespace flowstone::duckdb
