#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "materialize/build.h"
#include "materialize/ledger.h"

// Whether an incremental model's SQL is still what built its table. It takes two things to say that it is not: a file
// that feeds the model has changed, and so has the query as rendered for a full build.
namespace flowstone {

inline constexpr std::string_view kSqlChanged = "sql-changed";

/// The entry for a table that is fully built now.
LedgerEntry new_entry(Build& build);
/// Costs one hash while no file has changed.
bool sql_has_changed(Build& build, const LedgerEntry& entry);
void report_sql_change(Build& build);

/// What a run did to a table. A change of columns counts as a copy, since it may take one.
enum class TableFate : std::uint8_t { kKept, kCopied, kRebuilt };

/// All this for one run of a model that is no microbatch. A ledger that the database refuses costs only a warning.
class SqlWatch {
 public:
  /// Reports a change. It comes before the model's transaction.
  explicit SqlWatch(Build& build);
  void record(TableFate fate);

 private:
  void tolerate(const std::function<void()>& work);

  Build& build_;
  Ledger ledger_;
  std::optional<LedgerEntry> entry_;
  bool writable_ = false;
};

}  // namespace flowstone
