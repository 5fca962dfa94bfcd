#include "engine/clickhouse/stored_table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "engine/clickhouse/dialect.h"
#include "engine/ledger_store.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

constexpr auto kMaps = std::to_array<std::string_view>({"Join", "EmbeddedRocksDB", "KeeperMap", "Redis"});
constexpr auto kUnreadable = std::to_array<std::string_view>({"Set", "Null", "Kafka", "RabbitMQ", "NATS"});

/// The engine's name, and its arguments up to the first closing bracket. "" if it has none.
std::string_view with_arguments(const StoredTable& table) {
  const std::string_view definition = table.definition;
  return definition.starts_with(table.engine + "(") ? definition.substr(0, definition.find(')')) : "";
}

}  // namespace

bool merges_rows(std::string_view engine) {
  return engine.ends_with("MergeTree") && engine != "MergeTree" && engine != "ReplicatedMergeTree" &&
         engine != "SharedMergeTree";
}

std::optional<StoredTable> StoredTable::find(Executor& db, const Relation& table) {
  const auto rows = db.lookup(
      fmt::format("select engine, engine_full, toString(uuid), comment, partition_key, notEmpty(dependencies_table), "
                  "(select count() from system.tables where {}), create_table_query from system.tables where {}",
                  located(table.sibling(std::string(kLedgerName))), located(table)));
  if (rows.empty()) return std::nullopt;
  const auto text = [&](std::size_t column) { return jinja::to_string(rows[0][column]); };
  return StoredTable{text(0), text(1), text(2), text(3), text(4), rows[0][5].truthy(), rows[0][6].truthy(), text(7)};
}

StoredTable StoredTable::of(Executor& db, const Relation& table) {
  std::optional<StoredTable> stored = find(db, table);
  if (!stored) throw runtime_error("{} was dropped while it was being written.", table.display());
  return std::move(*stored);
}

bool StoredTable::has_one_counter() const {
  return has_parts() && !engine.starts_with("Replicated") && !engine.starts_with("Shared");
}

bool StoredTable::is_list() const { return (engine.ends_with("Log") && engine != "FileLog") || engine == "Memory"; }

bool StoredTable::is_private_map() const {
  // The second argument of RocksDB is its folder, which a table like it would share.
  return engine == "Join" || (engine == "EmbeddedRocksDB" && !contains(with_arguments(*this), ","));
}

bool StoredTable::is_readable() const { return std::ranges::count(kUnreadable, engine) == 0; }

bool StoredTable::is_countable() const {
  return !merges_rows(engine) && is_readable() && std::ranges::count(kMaps, engine) == 0;
}

bool StoredTable::keeps_rows_apart() const {
  if (!merges_rows(engine)) return true;
  // A version column decides between two rows, whichever came last. A replica's path and name are strings.
  const std::string_view call = with_arguments(*this);
  return engine.ends_with("ReplacingMergeTree") && !call.empty() && !call.ends_with('\'') && !call.ends_with('(');
}

}  // namespace flowstone::clickhouse
