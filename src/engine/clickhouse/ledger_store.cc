#include "engine/clickhouse/ledger_store.h"

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/cluster.h"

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

  void write(Executor& db, const Relation& table, const Relation& built, int format,
             std::string_view state) const override {
    db.run(fmt::format("insert into {} select {}, uuid, {}, {} from system.tables where {}", ledger_of(table).render(),
                       literal(table.identifier), format, literal(state), located(built)));
  }
};

/// A row is written on the host that the run has reached, and read from all. The highest version counts.
class ClusterLedgerStore final : public LedgerStore {
 public:
  explicit ClusterLedgerStore(const Cluster& cluster) : cluster_(cluster) {}

  Relation ledger_of(const Relation& table) const override { return table.sibling(std::string(kClusterLedgerName)); }

  void create(Executor& db, const Relation& ledger) const override {
    const Reaching reaching(db, {&cluster_});
    db.run(
        fmt::format("create table if not exists {} (table_name String, table_uuid UUID, format UInt32, state String, "
                    "version UInt64) "
                    "engine = ReplacingMergeTree(version) order by table_name comment 'How Flowstone built each "
                    "incremental table.'",
                    ledger.render()));
  }

  std::vector<jinja::Values> read(Executor& db, const Relation& ledger) const override {
    // Each host knows its own table's UUID.
    const std::string rows = fmt::format(
        "select *, (table_name, table_uuid) in (select name, uuid from system.tables where database = {}) as holds "
        "from {}",
        literal(ledger.schema), ledger.render());
    complete(db, ledger);
    return db.lookup(
        fmt::format("select {}, table_name, argMax(format, version), argMax(state, version) from {} group "
                    "by table_name having argMax(holds, version)",
                    literal(ledger.schema), cluster_.everywhere(rows)));
  }

  void write(Executor& db, const Relation& table, const Relation& built, int format,
             std::string_view state) const override {
    complete(db, ledger_of(table));
    const std::string ledger = ledger_of(table).render();
    db.run(fmt::format(
        "insert into {} select {}, uuid, {}, {}, (select max(version) + 1 from {}) from system.tables where {}", ledger,
        literal(table.identifier), format, literal(state), cluster_.everywhere("select version from " + ledger),
        located(built)));
  }

 private:
  /// A host may be new, or may have failed to create it.
  void complete(Executor& db, const Relation& ledger) const {
    const std::string missing = cluster_.everywhere("select count() as n from system.tables where " + located(ledger));
    if (!db.lookup(fmt::format("select 1 from {} where n = 0", missing)).empty()) create(db, ledger);
  }

  const Cluster& cluster_;
};

}  // namespace

void move_ledger_row(Executor& db, const Relation& table, std::string_view old_uuid, std::string_view new_uuid) {
  try {
    // As a lookup, it stays out of target/run like the ledger's other statements.
    db.lookup(
        fmt::format("insert into {0} select table_name, {1}, format, state from {0} final where table_name = {2} and "
                    "table_uuid = {3}",
                    table.sibling(std::string(kLedgerName)).render(), literal(new_uuid), literal(table.identifier),
                    literal(old_uuid)));
  } catch (const Error& error) {
    // A user who may not use the ledger has been warned of that, and has no row in it.
    if (!has_code(error, kAccessDenied)) throw;
  }
}

std::unique_ptr<LedgerStore> make_ledger_store(const Cluster* cluster) {
  if (cluster != nullptr) return std::make_unique<ClusterLedgerStore>(*cluster);
  return std::make_unique<ClickHouseLedgerStore>();
}

}  // namespace flowstone::clickhouse
