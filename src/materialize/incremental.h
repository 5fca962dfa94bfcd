#pragma once

#include <cstdint>
#include <string_view>

#include "materialize/build.h"

namespace flowstone {

/// The name under which a build's context holds the SQL name of the batch that has been audited. The macros of the
/// strategies check any other batch themselves.
inline constexpr std::string_view kCheckedBatch = "_checked_batch";

/// Adds the query's rows to the table, which exists, by the node's strategy. It runs no hook and keeps no ledger.
/// Returns the number of rows written. `copy` is null, or an empty table like that one. It then gets the table's next
/// state, and the table stays as it is.
std::int64_t add_increment(Build& build, const Relation* copy);

}  // namespace flowstone
