#pragma once

#include <optional>
#include <string>
#include <vector>

#include "context/event_time.h"
#include "context/session.h"

namespace flowstone {

/// What is kept in the database about an incremental model's table.
struct LedgerEntry {
  // Hashes from its last full build; "" if Flowstone did not do that.
  std::string files;
  std::string logic;

  std::optional<bool> filled;  ///< Whether the table has ever held a row; nothing if that is not known.

  std::optional<std::vector<Window>> finished;  ///< The event time that batches have covered, if it has had any.
  /// The event time of the batches that Flowstone ran and has to run again. Rows in a batch that is neither open nor
  /// finished are another program's. Entries that the first release wrote do not have it.
  std::optional<std::vector<Window>> open;
  std::vector<Window> sampled;  ///< The part of `open` that holds only the rows of a sample.
};

/// One table's entry in its ledger. It has none if it was dropped or rebuilt since that was written.
class Ledger {
 public:
  Ledger(Session& session, Relation table);

  /// As it was when the run first read this ledger, which it does once.
  std::optional<LedgerEntry> recall() const;
  std::optional<LedgerEntry> read() const;
  /// Makes the ledger if need be. It comes before write(), and outside a transaction.
  void prepare() const;
  /// Joins the open transaction.
  void write(const LedgerEntry& entry) const { write_for(table_, entry); }
  /// The entry holds once the draft has taken the table's name.
  void write_for(const Relation& draft, const LedgerEntry& entry) const;

 private:
  struct Cache;

  std::optional<LedgerEntry> find(bool fresh) const;
  bool exists() const;

  Session& session_;
  const LedgerStore& store_;
  Cache& cache_;
  Relation table_;
  Relation ledger_;
};

}  // namespace flowstone
