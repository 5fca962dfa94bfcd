#pragma once

#include <memory>

#include "engine/writer.h"

// Writer::stage and Writer::stage_series on ClickHouse.
namespace flowstone::clickhouse {

std::unique_ptr<Staged> stage_increment(NodeBuild& build, const Write& write);
std::unique_ptr<Series> stage_increments(NodeBuild& build, const Write& write);

}  // namespace flowstone::clickhouse
