#include "materialize/table_record.h"

#include "base/error.h"
#include "compile/advice.h"
#include "materialize/sql_change.h"

namespace flowstone {

TableRecord::TableRecord(Build& build) : build_(build), ledger_(build.session, build.relation) {
  // A project's own materialization may have begun one, which cannot see or safely make a ledger.
  if (build.session.in_transaction()) return;
  tolerate([&] {
    if (build.session.type_of(build.relation) != "table" || build.full_refresh()) {
      ledger_.prepare();
      writable_ = true;
      return;
    }
    entry_ = ledger_.recall();
    const auto has_changed = [&] { return entry_ && sql_has_changed(build, *entry_); };
    // Where runs share a server, another may have written the table since this one first looked.
    if (was_never_filled() || has_changed()) entry_ = ledger_.read();
    if (has_changed()) report_sql_change(build);
    writable_ = entry_.has_value();
    if (entry_ && renew_hashes(build, *entry_)) ledger_.write(*entry_);
  });
}

void TableRecord::note_built(const Relation& table, bool has_rows) {
  if (!writable_) return;
  entry_ = new_entry(build_);
  entry_->filled = has_rows;
  tolerate([&] { ledger_.write_for(table, *entry_); });
}

void TableRecord::note_filled() {
  entry_->filled = true;
  // No failure is tolerated: with the old entry, a later run would load the table again once it had been emptied.
  ledger_.write(*entry_);
}

void TableRecord::note_copied() {
  if (entry_) tolerate([&] { ledger_.write(*entry_); });
}

void TableRecord::tolerate(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kDatabase || build_.session.in_transaction()) throw;
    advise(build_.context.events(), build_.node, "IncrementalLedgerRefused",
           fmt::format("A change to the SQL of {} may go unnoticed, since its ledger cannot be used: {}",
                       build_.node.describe(), error.cause));
  }
}

}  // namespace flowstone
