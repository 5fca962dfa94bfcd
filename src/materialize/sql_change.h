#pragma once

#include "materialize/build.h"
#include "materialize/ledger.h"

// Whether an incremental model's SQL is still what built its table. It takes two things to say that it is not: a file
// or a variable that feeds the model has changed, and so has its query or a view's, as rendered for a full build.
namespace flowstone {

/// The entry for a table that is fully built now.
LedgerEntry new_entry(Build& build);
/// It sends no statement.
bool sql_has_changed(Build& build, const LedgerEntry& entry);
/// Replaces the hashes of the first release, which do not see views and variables, if the SQL is still the same.
/// Returns whether it did, and the entry is then to be written.
bool renew_hashes(Build& build, LedgerEntry& entry);
void report_sql_change(Build& build);

}  // namespace flowstone
