#pragma once

#include <string_view>

#include "materialize/build.h"
#include "materialize/ledger.h"

// Whether an incremental model's SQL is still what built its table. It takes two things to say that it is not: a file
// that feeds the model has changed, and so has the query as rendered for a full build.
namespace flowstone {

inline constexpr std::string_view kSqlChanged = "sql-changed";

/// The entry for a table that is fully built now.
LedgerEntry new_entry(Build& build);
/// Costs one hash while no file has changed.
bool sql_has_changed(Build& build, const LedgerEntry& entry);
void report_sql_change(Build& build);

}  // namespace flowstone
