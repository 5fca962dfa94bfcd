#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/comparer.h"
#include "materialize/build.h"
#include "plan/forecast.h"

namespace flowstone::plan {

/// Evaluates what one node's relation would hold, and compares that with what it holds. It writes only temporary
/// tables, which the nodes below go on to read.
class RowDiff {
 public:
  /// `forecast` has the columns of both sides. `serial` is a number that no other node of the plan has.
  RowDiff(Build& build, Comparer& comparer, const Forecast& forecast, std::size_t serial);
  RowDiff(const RowDiff&) = delete;
  RowDiff& operator=(const RowDiff&) = delete;
  ~RowDiff();

  // Each of these gives a source with the relation's next rows.
  std::string after_rebuild(const std::string& query);
  /// `window` is as in Write.
  std::string after_increment(const std::string& query, const std::string& window);

  RowChanges compare(const std::string& next);

 private:
  std::string hold(std::string_view query);
  /// Keys that may tell the rows apart, the likeliest first.
  std::vector<Strings> likely_keys(const Columns& shared) const;

  Build& build_;
  Session& session_;
  Comparer& comparer_;
  const Forecast& forecast_;
  const Reaching on_one_host_;
  std::string name_;
  std::unique_ptr<Store> store_;  ///< Null if the relation is missing.
};

}  // namespace flowstone::plan
