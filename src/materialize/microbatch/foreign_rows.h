#pragma once

#include "materialize/build.h"
#include "materialize/ledger.h"
#include "materialize/microbatch/schedule.h"

// Keeps the filling of gaps from replacing rows that dbt, or anything else, put into a microbatch model's table.
namespace flowstone::microbatch {

/// Records the batch as finished, or else as open.
void mark(LedgerEntry& entry, Window batch, bool finished);

/// Counts as finished the batches that another program has loaded, as far as a plain run would replace
/// them. Afterwards the entry has both `finished` and `open`. Returns the adopted batches that may be incomplete.
Windows adopt_foreign_rows(Build& build, const Schedule& schedule, LedgerEntry& entry);

/// Whether the batch is finished, or has rows that no sample wrote.
bool is_loaded_in_full(Build& build, const LedgerEntry& entry, Window batch);

// Each warns of rows that the run leaves as they are, and names the flags that would load them again.
void report_adopted(Build& build, const Schedule& schedule, const Windows& adopted);
void report_unshrunk(Build& build, const Schedule& schedule, Window batch);
void report_if_empty(Build& build);

}  // namespace flowstone::microbatch
