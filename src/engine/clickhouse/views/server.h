#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "engine/clickhouse/views/deployment.h"
#include "engine/inspector.h"
#include "engine/node_build.h"
#include "manifest/model_config.h"

namespace flowstone::clickhouse::views {

struct Rehearsal;
struct Shared;

/// What this run knows of a target's refill.
enum class RefillState : std::uint8_t {
  kNone,
  kDue,         ///< It equalled its views' queries, and a table that they read is being rewritten.
  kDone,        ///< It has been brought in line with that table.
  kImpossible,  ///< It cannot be refilled, and the user has been told.
};

/// The server as one node's work on views sees it, with what the threads of a run share.
class Server {
 public:
  explicit Server(NodeBuild& build);

  /// The deployment as some thread last read it. It is read again after forget().
  std::shared_ptr<const Deployment> known();
  void forget();
  /// Calls for a new read only if a view reads this table, whose columns may have changed.
  void forget_if_read(const TableName& table);
  /// The deployment as it is now, with these tables too.
  Deployment read(const TableNames& names);
  std::optional<Table> table(const TableName& name);

  /// The model, seed or snapshot that is built under this name; null if there is none.
  const Node* node_at(const TableName& name) const;
  const std::vector<const Node*>& view_models() const;
  bool is_selected(const Node& node) const;
  bool is_fully_refreshed(const Node& node) const;
  /// The same for the node that is being built.
  bool full_refresh() const { return owes_refresh || build.full_refresh(); }
  /// Whether this run gave the target a new table, with the history of the selected views.
  bool was_rebuilt(const TableName& target) const;
  void note_rebuilt(const TableName& target);
  /// Whether the node's turn in this run is over, with or without success.
  bool was_built(const Node& node) const;
  void note_built(const Node& node);
  /// The state of the target's refill, on the shard to which the connection is speaking.
  RefillState refill_state(const TableName& target) const;
  void note_refill(const TableName& target, RefillState state);
  /// When this run last began to compare the target with its views' queries, in milliseconds since 1970; 0 if never.
  std::int64_t compared_at(const TableName& target) const;
  void note_comparison(const TableName& target);

  using Locks = std::vector<std::unique_lock<std::mutex>>;
  /// Keeps this run's other threads from building what feeds these targets. It comes before every other lock.
  Locks hold(const TableNames& targets);

  /// Keeps this run's other threads and all other runs from changing the target's views while `work` runs.
  void with_target(const TableName& target, const std::function<void()>& work);
  /// Keeps this run's other threads from tapping the table, and from adding rows to it that fire no view.
  void with_source(const TableName& source, const std::function<void()>& work);
  /// Runs `work` under these settings, a dict or None, and then restores their old values.
  void with_settings(const Value& settings, const std::function<void()>& work);

  /// False if the database or its file system cannot exchange two names.
  bool exchange(const TableName& a, const TableName& b);
  /// Waits for the inserts now running that may be writing to one of these tables.
  void drain(const Strings& tables);
  /// Waits as drain() does, but not for the queues of Distributed tables, nor for other shards.
  void await_inserts(const Strings& tables);
  /// The server's time, in seconds since 1970.
  double clock() { return static_cast<double>(milliseconds()) / 1000; }
  std::int64_t milliseconds() { return number("select toUnixTimestamp64Milli(now64(3))"); }
  /// Has the server write out `system.part_log`. False if there is none, or this user may not flush or read it.
  bool flush_part_log();
  /// Has this host's replica of the table fetch what the others have. False if it has none, or the user may not ask.
  bool sync(const TableName& table);

  /// What follows `from` for the query's rows from each host that can take an insert during the change.
  std::string everywhere(std::string_view query) const;
  /// ` on cluster <name>` for those hosts, or "" if there is one.
  std::string cluster_clause() const;
  /// Whether the database passes its DDL on to other servers by itself.
  bool replicates(const std::string& database);
  /// The table's UUID on each host that the DDL reaches, as has_uuid() takes them.
  std::string uuids(const TableName& table);

  /// The one integer that the query gives.
  std::int64_t number(std::string_view query);
  /// Where a name with no database is looked for.
  const std::string& default_database();
  /// On every host that the DDL reaches.
  bool is_empty(const TableName& table);
  /// The columns of a table or view for which a condition on `system.columns` holds.
  Columns columns(const TableName& table, std::string_view condition);
  Columns describe(std::string_view query) const;
  /// find_sources() for a query that the server has yet to parse.
  TableNames sources(std::string_view query);
  Relation relation(const TableName& name) const { return build.relation_named(name.database, name.table); }
  /// Whether nobody else can reach the database while we have it open.
  bool is_embedded() const;

  NodeBuild& build;
  Database& db;
  const Dialect& dialect;
  Strings shards;             ///< The address of each shard, once on_each_shard() goes through them.
  std::string peers;          ///< Change::peers of the change that is under way.
  bool owes_refresh = false;  ///< Whether an earlier run's full refresh did not get as far as this shard.
  /// Set for `plan`. A table that the build would have made by now then counts as deployed.
  Rehearsal* rehearsal = nullptr;

 private:
  /// The node's table as the plan has it, where that is of another kind than `found`, which may be null.
  std::optional<Table> foreseen(const TableName& name, const Table* found) const;

  Shared& shared_;
  std::string default_database_;
  std::map<std::string, bool> replicates_;
};

TableName name_of(const Node& node);
/// The table that a rendered `materialized_view` model writes to. For any other node, its own.
TableName target_of(const Node& node);
/// The assignments for `settings` or `set`, with commas between. `settings` is a dict, or None.
std::string assignments_of(const Value& settings);
/// The settings that say how much a statement may take, and how it writes. The other settings may change its rows.
Value limits_in(const Value& settings);
void pause(double seconds);

}  // namespace flowstone::clickhouse::views
