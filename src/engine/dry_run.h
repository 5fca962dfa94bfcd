#pragma once

#include <string>

#include "engine/writer.h"

namespace flowstone {

/// A Write that is staged in temporary tables, to show what it would do. It needs no claim and cannot be published, so
/// it works for a read-only user and beside a run. Comparer::stage_dry_run makes one.
class DryRun {
 public:
  virtual ~DryRun() = default;

  /// A source with the table's rows as the write would leave them. The engine goes by the same rule as when it
  /// publishes.
  virtual std::string preview() = 0;
  /// Drops what would hide the real table from later statements.
  virtual void discard() {}

  std::string batch;  ///< A source with the rows of the write's query.
};

}  // namespace flowstone
