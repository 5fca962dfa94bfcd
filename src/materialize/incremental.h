#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/writer.h"
#include "materialize/build.h"

namespace flowstone {

/// The name under which a build's context holds the SQL name of the batch that has been audited. The macros of the
/// strategies check any other batch themselves.
inline constexpr std::string_view kCheckedBatch = "_checked_batch";

/// Throws for the configs that would stop even a first build.
void check_incremental(Build& build);
/// What the audit of the next increment would decide, or throw, for the rows of this query. Only with `reads_rows` does
/// it look for repeated keys. Nothing if the model would be loaded as on a first run, since it has never had a row.
std::optional<Fit> foresee_increment(Build& build, const std::string& query, bool reads_rows);

/// Adds the query's rows to the table, which exists, by the node's strategy. It runs no hook and keeps no ledger.
/// Returns the number of rows written. `copy` is null, or an empty table like that one. It then gets the table's next
/// state, and the table stays as it is.
std::int64_t add_increment(Build& build, const Relation* copy);

}  // namespace flowstone
