#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "materialize/snapshot/strategy.h"

// A snapshot's run in dbt's two steps: a query for a table of changes, and a merge of that table. A project's overrides
// and its own materialization take these steps. Each function is about the snapshot whose table is `build.relation`.
namespace flowstone::snapshot {

/// How many keys have a version begin, and end.
struct Counts {
  std::int64_t begun = 0;
  std::int64_t ended = 0;
};

/// What lets the snapshot's table hold the batch with no value changed. It changes nothing.
Fit fit_history(Build& build, const MetaNames& meta, const Relation& batch, const Columns& staged);

/// The query of `snapshot_staging_table`. `first_versions` gives each row as the first version of its key.
std::string changes_sql(Build& build, const Strategy& strategy, std::string_view first_versions);

/// A table of changes, read for merging into the snapshot's table.
class Changes {
 public:
  /// `inserted` names the columns to write, as SQL. Without any, it is all but those that only describe a change.
  Changes(Build& build, Relation table, const Strings& inserted = {});

  Counts count() const;
  /// Leaves out the parts for which `counts` has no row.
  Edits edits(Counts counts) const;
  const Fit& fit() const { return fit_; }
  /// The columns to write, in the order of the table of changes.
  const Columns& columns() const { return columns_; }

 private:
  Build& build_;
  Relation table_;
  MetaNames meta_;
  Columns columns_;
  Fit fit_;
};

}  // namespace flowstone::snapshot
