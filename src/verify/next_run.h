#pragma once

#include <memory>
#include <string>

#include "engine/dry_run.h"
#include "verify/verified_model.h"

namespace flowstone::verify {

/// The write that the next run of an incremental model would make. The engine says what that would do to the table.
class NextRun {
 public:
  NextRun(VerifiedModel& verified, const Store& store, const Layout& layout)
      : verified_(verified), db_(verified.session), store_(store), layout_(layout) {}

  /// Has the diff classify its rows, with those that the next run would put right as pending. `expected` is the source
  /// for a full refresh. Gives a note if that run would fail, and else "".
  std::string classify(Diff& diff, const std::string& expected);
  /// Whether the next run would still load the diff's pending rows if the table held this source's rows.
  bool still_loads(const Diff& diff, const std::string& repaired) const;

 private:
  void classify_by_batches(Diff& diff, const std::string& expected) const;
  std::unique_ptr<DryRun> stage_dry_run(Build& build, const std::string& query, const std::string& window) const;

  VerifiedModel& verified_;
  Session& db_;
  const Store& store_;
  const Layout& layout_;
  bool rebuilds_ = false;  ///< Whether the next run would build the whole table.
};

}  // namespace flowstone::verify
