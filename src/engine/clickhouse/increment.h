#pragma once

#include "engine/clickhouse/batch.h"

#include <string>

// Publishing the batch of an incremental model. Either a draft is filled and swapped with the table, or the table is
// changed in place, through a journal.
namespace flowstone::clickhouse {

/// Writes the batch to its target, such that recovery can finish or undo that from any point. `dropped` are the columns
/// that the caller drops afterwards: it throws first if that would fail.
/// Gives the table's `CREATE` statement from before.
std::string apply_batch(Batch& batch, const Columns& dropped);

}  // namespace flowstone::clickhouse
