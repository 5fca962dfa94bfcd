#pragma once

#include <string>

#include "compare/diff.h"
#include "verify/verified_model.h"

namespace flowstone::verify {

/// What the next run would make of an incremental model's table. It works on temporary tables.
class Forecast {
 public:
  Forecast(VerifiedModel& verified, const Store& store, const Layout& layout);

  /// The table after that run, as a source. "" if the run would fail, and `notes` then says why. `expected` is the
  /// source for a full refresh.
  std::string table(const std::string& expected, Strings& notes);
  /// Drops what would hide the real table.
  void clear();
  /// Whether the next run would still load the diff's pending rows if the table held this source's rows.
  bool still_loads(const Diff& diff, const std::string& repaired) const;

 private:
  bool is_empty(std::string_view source) const;
  std::string by_strategy_macro();
  std::string by_rule(std::string_view batch) const;
  std::string by_batches(const std::string& expected) const;
  std::string combined(const std::string& replaced, std::string_view batch) const;

  VerifiedModel& verified_;
  Session& db_;
  const Store& store_;
  const Layout& layout_;
  const Value& config_;
  const std::string strategy_;
  const Key key_;
  std::string copy_;  ///< The name of the table's copy, if there is one.
  bool rebuilds_ = false;
};

}  // namespace flowstone::verify
