#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/connection.h"

namespace flowstone {

inline constexpr std::string_view kLedgerName = "_flowstone_ledger";

/// The SQL of a ledger: a table with one row for each incremental model's table, which says how that was built.
class LedgerStore {
 public:
  virtual ~LedgerStore() = default;

  /// The ledger that has this table's row.
  virtual Relation ledger_of(const Relation& table) const = 0;
  /// Creates the ledger, unless it exists.
  virtual void create(Executor& db, const Relation& ledger) const = 0;
  /// The schema, name, format and state of each row, without those whose table has since been dropped or rebuilt.
  virtual std::vector<jinja::Values> read(Executor& db, const Relation& ledger) const = 0;
  /// Replaces the table's row, and ties it to `built`: the table itself, or a draft that is about to take its name.
  virtual void write(Executor& db, const Relation& table, const Relation& built, int format,
                     std::string_view state) const = 0;
};

}  // namespace flowstone
