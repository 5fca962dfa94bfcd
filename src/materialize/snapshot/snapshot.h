#pragma once

#include "materialize/build.h"

namespace flowstone {

/// Adds what has changed in the query's rows to the snapshot's history, all of it or nothing.
Response build_snapshot(Build& build);

/// What a run would do to a rendered snapshot. The counts are there if they were asked for, and its table exists.
struct SnapshotOutlook {
  std::string first_versions;  ///< A query for the rows of a first run.
  ColumnChanges changes;
  std::int64_t begun = 0;
  std::int64_t ended = 0;
};
/// It throws what the run would, and writes nothing. The header must have run.
SnapshotOutlook foresee_snapshot(Build& build, bool exists, bool counts);

}  // namespace flowstone
