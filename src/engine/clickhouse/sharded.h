#pragma once

#include "engine/node_build.h"

// `distributed_table` and `distributed_incremental`: a table on each shard, and one in front of them under the model's
// name. They are built as `table` and `incremental` are. docs/clusters.md has the rules.
namespace flowstone::clickhouse {

Response build_distributed_table(NodeBuild& build);
Response build_distributed_incremental(NodeBuild& build);

/// Refuses a sharded model that cannot be built with this profile, before anything of it is touched.
void check_sharded(const NodeBuild& build);

}  // namespace flowstone::clickhouse
