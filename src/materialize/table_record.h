#pragma once

#include <functional>
#include <optional>

#include "materialize/build.h"
#include "materialize/ledger.h"

namespace flowstone {

/// The ledger entry of an incremental model that is no microbatch, through one run of it. A ledger that the database
/// refuses costs only a warning.
class TableRecord {
 public:
  /// Reports a change to the model's SQL. It comes before the model's transaction.
  explicit TableRecord(Build& build);

  /// Whether Flowstone built the table empty, and no run has found a row in it since.
  bool was_never_filled() const { return entry_ && entry_->filled == false; }

  /// `table` is the model's new table, or the draft that is about to become it.
  void note_built(const Relation& table, bool has_rows);
  void note_filled();
  /// An entry belongs to one table, so a copy that took its place needs it again.
  void note_copied();

 private:
  void tolerate(const std::function<void()>& work);

  Build& build_;
  Ledger ledger_;
  std::optional<LedgerEntry> entry_;
  bool writable_ = false;
};

}  // namespace flowstone
