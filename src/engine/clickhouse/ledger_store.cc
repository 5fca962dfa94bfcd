#include "engine/clickhouse/ledger_store.h"

#include "engine/clickhouse/dialect.h"

namespace flowstone::clickhouse {
namespace {

class ClickHouseLedgerStore final : public LedgerStore {
 public:
  /// Beside the table, where the user is known to have the privileges.
  Relation ledger_of(const Relation& table) const override { return table.sibling(std::string(kLedgerName)); }

  void create(Executor& db, const Relation& ledger) const override {
    db.run(fmt::format(
        "create table if not exists {} (table_name String, table_uuid UUID, format UInt32, state String) "
        "engine = ReplacingMergeTree order by table_name comment 'How Flowstone built each incremental table.'",
        ledger.render()));
  }

  std::vector<jinja::Values> read(Executor& db, const Relation& ledger) const override {
    return db.lookup(
        fmt::format("select {0}, table_name, format, state from {1} final where (table_name, table_uuid) in "
                    "(select name, uuid from system.tables where database = {0})",
                    literal(ledger.schema), ledger.render()));
  }

  void write(Executor& db, const Relation& table, int format, std::string_view state) const override {
    db.run(fmt::format("insert into {} select name, uuid, {}, {} from system.tables where {}",
                       ledger_of(table).render(), format, literal(state), located(table)));
  }
};

}  // namespace

const LedgerStore& ledger_store() {
  static const ClickHouseLedgerStore store;
  return store;
}

}  // namespace flowstone::clickhouse
