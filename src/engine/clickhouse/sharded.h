#pragma once

#include <cstdint>
#include <string_view>

#include "materialize/build.h"

// `distributed_table` and `distributed_incremental`: a table on each shard, and one in front of them under the model's
// name. They are built as `table` and `incremental` are. docs/clusters.md has the rules.
namespace flowstone {

/// `build_plain` is the materialization for one server.
Response build_sharded(Build& build, Response (*build_plain)(Build&));
/// Build::create_table for the draft of a sharded model.
std::int64_t fill_shards(Build& build, const Relation& draft, std::string_view sql);

/// Refuses a sharded model that cannot be built with this profile, before anything of it is touched.
void check_sharded(Session& session, const Node& node);

}  // namespace flowstone
