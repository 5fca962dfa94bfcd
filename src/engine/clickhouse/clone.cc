#include "engine/clickhouse/clone.h"

#include <string>

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/drain.h"
#include "engine/clickhouse/ledger_store.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"

namespace flowstone::clickhouse {
namespace {

/// Whether the table has a setting switched on, by its own definition or by the server's default. It is SQL.
std::string has_setting(const Relation& table, std::string_view name) {
  return fmt::format(
      "(select count() from system.tables where {0} and (match(engine_full, '{1} = .?[1-9t]') or (not "
      "match(engine_full, '{1} =') and (select count() from system.merge_tree_settings where name = '{1}' and value "
      "!= '0') > 0)))",
      located(table), name);
}

}  // namespace

Strings stored_partitions(Executor& db, const Relation& table) {
  Strings ids;
  try {
    for (const jinja::Values& row : db.lookup(
             fmt::format("select distinct partition_id from {} order by 1",
                         from_all_hosts(db, "select partition_id from system.parts where active and rows > 0 and " +
                                                located(table, "table")))))
      ids.emplace_back(row[0].as_string());
  } catch (const Error& error) {
    if (!has_code(error, kAccessDenied)) throw;
    return partitions_of(db, table);
  }
  return ids;
}

void link_partitions(Executor& db, const Relation& from, const Relation& to, const Strings& ids) {
  alter_partitions(db, to, "attach", ids, "from " + from.render());
}

bool link_all_parts(Executor& db, const Relation& from, const Relation& to) {
  try {
    db.run(fmt::format("alter table {} attach partition all from {}", to.render(), from.render()));
    return true;
  } catch (const Error& error) {
    if (!is_refusal(error) || !partitions_of(db, to).empty()) throw;
    return false;
  }
}

bool may_be_cloned(const Executor& db, const Relation& table, const StoredTable& stored) {
  // A row that arrives in the instant of the swap is carried over after later ones. Any other engine would let it win
  // over those, or may have merged it with old rows. A TTL drops parts, which looks like another program's doing.
  if (stored.engine != "MergeTree" || contains(stored.definition, " TTL ")) return false;
  // Only an insert into the table itself fires its views. A draft has no readers to hide a change from.
  return db.reach().cluster == nullptr && !stored.feeds_views && !table.identifier.ends_with(kDraftSuffix);
}

bool can_give_way_to_clone(Executor& db, const Relation& table, const StoredTable& stored) {
  if (!may_be_cloned(db, table, stored)) return false;
  const std::string its = located(table, "table");
  const Strings obstacles = {
      // In any other database, two names cannot be exchanged on one host alone.
      fmt::format("(select count() from system.databases where name = {} and engine != 'Atomic')",
                  literal(table.schema)),
      // The ledger of a cluster has a row that a swap on one host would leave behind.
      fmt::format("(select count() from system.tables where {})",
                  located(table.sibling(std::string(kClusterLedgerName)))),
      // Detached parts and unfinished mutations would be dropped with the old table.
      fmt::format("(select count() from system.detached_parts where {})", its),
      fmt::format("(select count() from system.mutations where {} and not is_done)", its),
      // A swap cancels the table's merges, so under frequent runs a long one would never end.
      fmt::format("(select count() from system.merges where {} and elapsed > 5)", its),
      // A clone forgets which inserts the table has had, so a retried one would be doubled.
      has_setting(table, "non_replicated_deduplication_window"),
      // A clone numbers its inserts anew, while lightweight updates find rows by the stored numbers.
      has_setting(table, "enable_block_number_column"), has_setting(table, "always_use_copy_instead_of_hardlinks"),
      // An update or a delete on each side of the swap could not be put in order, so a table that gets them from
      // anything but its strategy is left in place. The interval covers a monthly job.
      fmt::format("(select count() from system.mutations where {} and create_time > now() - interval 35 day and "
                  "match(command, '^.?(UPDATE|DELETE) ') and not match(command, '_flowstone|__dbt_new_data'))",
                  its),
      // A policy goes by the table's name, so it would not hide the rows of the clone or of the old table.
      fmt::format("(select count() from system.row_policies where {})", its),
      // A row that is carried over is inserted again, and what was computed from such a column would be lost.
      fmt::format("(select count() from system.columns where {} and default_kind = 'EPHEMERAL')", its),
      // These write in the background, where no statement shows that the old table is still being written.
      count_of_forwarders(table), count_of_open_writes(table)};
  const auto found = row_if_granted(db, "select " + join(obstacles, " + "));
  return found && !found->at(0).truthy() && sees_all_tables(db) &&
         is_granted(db, "select, insert, create table, drop table, alter move partition, alter delete", table);
}

}  // namespace flowstone::clickhouse
