#pragma once

#include "engine/node_build.h"

namespace flowstone::clickhouse {

Response build_dictionary(NodeBuild& build);

}  // namespace flowstone::clickhouse
