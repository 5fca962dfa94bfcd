#pragma once

#include <string_view>

#include "engine/node_build.h"

namespace flowstone::clickhouse {

/// For a table that a run keeps: warns of each of the model's table configs, such as `ttl` or `order_by`, that the
/// table does not have, and says how to give it that. `definition` is the table's `CREATE` statement. False if it
/// warned.
///
/// It applies none. The table may have been altered by hand, and a shorter TTL would delete its rows.
bool check_layout(NodeBuild& build, const Relation& table, std::string_view definition);

}  // namespace flowstone::clickhouse
