#pragma once

#include "engine/clickhouse/batch.h"
#include "engine/clickhouse/copy.h"

namespace flowstone::clickhouse {

/// The target as it would be with a batch, under the name of its draft.
struct Preview {
  Relation relation;
  Swap swap;  ///< Puts it in the target's place. Empty if it is only for looking at.
};

/// A table with links to the target's parts where those can be had, and else a view over the target and the batch. Only
/// a table that holds one row for each key, such as a Join, is copied. discard_copy() drops the preview.
Preview make_preview(Batch& batch, const ColumnChanges& changes);

/// Makes the target's draft, with links to all its parts, or with a copy of its rows where no links can be had.
/// Gives what swaps the draft in, if it may take the target's place.
Swap make_full_draft(Executor& db, const Relation& target);

}  // namespace flowstone::clickhouse
