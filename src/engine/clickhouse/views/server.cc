#include "engine/clickhouse/views/server.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <unordered_set>

#include "base/clock.h"
#include "base/shared_state.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/query_log.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/store.h"
#include "engine/clickhouse/table_engine.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/hosts.h"
#include "engine/clickhouse/views/sources.h"
#include "engine/engine.h"
#include "engine/inspector.h"
#include "jinja/ops.h"
#include "manifest/invocation.h"
#include "manifest/target.h"
#include "manifest/views.h"
#include "sql/sections.h"

namespace flowstone::clickhouse::views {

struct Shared {
  explicit Shared(const NodeBuild& build) : selected(build.selection().begin(), build.selection().end()) {
    for (const Node& node : build.manifest().nodes) {
      if (node.is_refable() && !node.is_ephemeral()) nodes.emplace(name_of(node), &node);
      if (!is_view_model(node)) continue;
      view_models.push_back(&node);
      databases.insert(node.schema);
      if (const Node* target = declared_target(build.manifest(), node)) databases.insert(target->schema);
    }
  }

  Deployment read(Executor& db, const TableNames& names) {
    Deployment deployment = read_deployment(db, databases, names);
    for (const auto& [name, table] : deployment.tables) {
      if (table.is_stream() && !table.readers.empty()) has_queue = true;
    }
    return deployment;
  }

  template <typename Mutex>
  Mutex& lock_of(std::map<TableName, Mutex>& locks, const TableName& name) {
    const std::lock_guard lock(mutex);
    return locks[name];
  }

  const std::unordered_set<std::string> selected;
  std::map<TableName, const Node*> nodes;
  std::vector<const Node*> view_models;
  std::set<std::string> databases;

  std::mutex reading;  ///< Guards the next one.
  std::shared_ptr<const Deployment> known;
  std::atomic<int> changes = 0;  ///< What was read while this rose may be out of date.

  std::atomic<bool> has_queue = false;  ///< Whether a view has been seen to read a queue.

  std::mutex mutex;  ///< Guards all below.
  std::set<TableName> rebuilt;
  std::unordered_set<std::string> built;
  std::map<std::pair<std::string, TableName>, RefillState> refills;       ///< By host and target.
  std::map<std::pair<std::string, TableName>, std::int64_t> comparisons;  ///< Their times, by host and target.
  /// A thread takes these in the order of their names, then targets' from the top of a chain down, then a source's.
  std::map<TableName, std::mutex> pipelines;
  std::map<TableName, std::recursive_mutex> targets;
  std::map<TableName, std::mutex> sources;
};

Server::Server(NodeBuild& build)
    : build(build), db(build.db), dialect(build.dialect), shared_(build.shared().get<Shared>(build)) {}

std::shared_ptr<const Deployment> Server::known() {
  if (is_on_shard(*this)) return std::make_shared<Deployment>(read({}));
  const std::lock_guard lock(shared_.reading);
  if (!shared_.known) shared_.known = std::make_shared<Deployment>(shared_.read(db, {}));
  return shared_.known;
}

void Server::forget() {
  const std::lock_guard lock(shared_.reading);
  shared_.known.reset();
  ++shared_.changes;
}

void Server::forget_if_read(const TableName& table) {
  const std::lock_guard lock(shared_.reading);
  const Table* found = shared_.known ? shared_.known->find(table) : nullptr;
  if (found != nullptr && !found->readers.empty()) shared_.known.reset();
  ++shared_.changes;
}

Deployment Server::read(const TableNames& names) {
  const int changes = shared_.changes;
  Deployment deployment = shared_.read(db, names);
  for (const TableName& name : names) {
    if (std::optional<Table> table = foreseen(name, deployment.find(name))) deployment.tables[name] = std::move(*table);
  }
  const std::lock_guard lock(shared_.reading);
  if (!shared_.known && shared_.changes == changes && !is_on_shard(*this))
    shared_.known = std::make_shared<Deployment>(deployment);
  return deployment;
}

std::optional<Table> Server::foreseen(const TableName& name, const Table* found) const {
  const Node* node = rehearsal != nullptr ? node_at(name) : nullptr;
  const std::string type = node != nullptr ? db.type_of(relation(name)) : "";
  if ((type != "table" && type != "view") || (found != nullptr && found->is_table() == (type == "table")))
    return std::nullopt;
  const Value& engine = node->config["engine"];
  const std::string configured = engine.truthy() ? TableEngine(jinja::to_string(engine)).name : "MergeTree";
  return Table{name, type == "view" ? "View" : configured};
}

std::optional<Table> Server::table(const TableName& name) {
  const std::optional<Table> found = read_table(db, name);
  const std::optional<Table> other = foreseen(name, found ? &*found : nullptr);
  return other ? other : found;
}

const Node* Server::node_at(const TableName& name) const {
  const auto found = shared_.nodes.find(name);
  return found == shared_.nodes.end() ? nullptr : found->second;
}

const std::vector<const Node*>& Server::view_models() const { return shared_.view_models; }
bool Server::is_selected(const Node& node) const { return shared_.selected.contains(node.unique_id); }

bool Server::is_fully_refreshed(const Node& node) const {
  if (!is_selected(node)) return false;
  return build.full_refresh_of(node) || (owes_refresh && ModelConfig(node).full_refresh != FullRefresh::kNever);
}

bool Server::was_rebuilt(const TableName& target) const {
  const std::lock_guard lock(shared_.mutex);
  return shared_.rebuilt.contains(target);
}

void Server::note_rebuilt(const TableName& target) {
  const std::lock_guard lock(shared_.mutex);
  shared_.rebuilt.insert(target);
}

bool Server::was_built(const Node& node) const {
  const std::lock_guard lock(shared_.mutex);
  return shared_.built.contains(node.unique_id);
}

void Server::note_built(const Node& node) {
  const std::lock_guard lock(shared_.mutex);
  shared_.built.insert(node.unique_id);
}

RefillState Server::refill_state(const TableName& target) const {
  const std::lock_guard lock(shared_.mutex);
  const auto found = shared_.refills.find({db.reach().host, target});
  return found == shared_.refills.end() ? RefillState::kNone : found->second;
}

void Server::note_refill(const TableName& target, RefillState state) {
  const std::lock_guard lock(shared_.mutex);
  shared_.refills[{db.reach().host, target}] = state;
}

std::int64_t Server::compared_at(const TableName& target) const {
  const std::lock_guard lock(shared_.mutex);
  return shared_.comparisons[{db.reach().host, target}];
}

void Server::note_comparison(const TableName& target) {
  const std::int64_t time = milliseconds();
  const std::lock_guard lock(shared_.mutex);
  shared_.comparisons[{db.reach().host, target}] = time;
}

Server::Locks Server::hold(const TableNames& targets) {
  Locks locks;
  for (const TableName& name : std::set(targets.begin(), targets.end()))
    locks.emplace_back(shared_.lock_of(shared_.pipelines, name));
  return locks;
}

void Server::with_target(const TableName& target, const std::function<void()>& work) {
  // Embedded, our own threads are the only writers, and the history that one adds may flow down to any other's source.
  // And while one change has stopped a queue's table, another could neither see it nor keep it stopped.
  const bool in_turn = is_embedded() || shared_.has_queue;
  const std::lock_guard lock(shared_.lock_of(shared_.targets, in_turn ? TableName{} : target));
  const bool claimed_here = db.claim(relation(target));
  try {
    work();
  } catch (...) {
    forget();
    throw;
  }
  if (claimed_here) db.release(false);
}

void Server::with_source(const TableName& source, const std::function<void()>& work) {
  const std::lock_guard lock(shared_.lock_of(shared_.sources, source));
  work();
}

void Server::with_settings(const Value& settings, const std::function<void()>& work) {
  if (!settings.is_dict() || !settings.truthy()) return work();
  Strings names;
  Strings questions;
  for (const auto& [key, value] : settings.as_dict()) {
    const std::string& name = names.emplace_back(jinja::to_string(key));
    questions.push_back(db.has(feature::kSettingOrDefault)
                            ? fmt::format("toString(getSettingOrDefault({}, ''))", literal(name))
                            : fmt::format("toString(getSetting({}))", literal(name)));
  }
  Strings before;
  const jinja::Values values = db.lookup("select " + join(questions, ", ")).at(0);
  for (std::size_t i = 0; i < names.size(); ++i) before.push_back(names[i] + " = " + literal(values[i].as_string()));
  db.run("set " + assignments_of(settings));
  try {
    work();
  } catch (const Error& error) {
    if (is_refusal(error)) db.run("set " + join(before, ", "));
    throw;
  }
  db.run("set " + join(before, ", "));
}

bool Server::exchange(const TableName& a, const TableName& b) {
  try {
    db.run(fmt::format("exchange tables {} and {}", a.sql(), b.sql()));
    return true;
  } catch (const Error& error) {
    if (!cannot_exchange(error)) throw;
    return false;
  }
}

void Server::drain(const Strings& tables) {
  if (!tables.empty()) await_forwarded(*this, tables);
  await_inserts(tables);
}

void Server::await_inserts(const Strings& tables) {
  constexpr double kPatience = 5;
  if (tables.empty()) return;
  // The server does not say which table an insert writes to, so any mention of the name counts.
  Strings mentions;
  for (const std::string& table : tables)
    mentions.push_back(is_plain_name(table) ? fmt::format("match(query, '\\\\b{}\\\\b')", table) : "1");
  const std::string running = fmt::format(
      "select query_id from system.processes where query_kind in ('Insert', 'AsyncInsertFlush', 'ParallelWithQuery') "
      "and ({}) and not match(query, '^insert into [^ ]*`_flowstone_')",
      join(mentions, " or "));
  Strings ids;
  for (const auto& row : db.lookup("select * from " + everywhere(running))) ids.push_back(literal(row[0].as_string()));
  const Instant start = now();
  bool announced = false;
  // A client may use an id again, so an insert is also known by its age.
  const auto is_any_left = [&] {
    return has_rows(
        db, everywhere(fmt::format("select 1 from system.processes where query_id in ({}) and elapsed >= {:.6f}",
                                   join(ids, ", "), seconds_since(start) * 0.99)));
  };
  while (!ids.empty() && is_any_left()) {
    if (seconds_since(start) > kPatience && !std::exchange(announced, true))
      build.inform(fmt::format("Waiting for running inserts into {} to end.", join(tables, ", ")));
    pause(std::clamp(seconds_since(start) / 4, 0.01, 0.5));
  }
}

bool Server::flush_part_log() {
  try {
    if (!flush_log(db, "part_log", cluster_clause())) return false;
    count_rows(db, everywhere("select 1 from system.part_log where 0"));
    return true;
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
    return false;
  }
}

bool Server::sync(const TableName& table) {
  if (is_embedded() || !this->table(table).value_or(Table{}).is_replicated()) return false;
  const auto is_done_by = [&](Executor& session) {
    try {
      session.lookup(fmt::format("system sync replica {} lightweight", table.sql()));
      return true;
    } catch (const Error& error) {
      if (!is_forbidden(error)) throw;
      return false;
    }
  };
  if (is_done_by(db)) return true;
  // `verify` makes its own session read-only.
  const std::unique_ptr<Connection> spare = build.engine().connect();
  spare->set_reach({.host = db.reach().host});
  return is_done_by(*spare);
}

std::string Server::everywhere(std::string_view query) const {
  return peers.empty() ? from_all_hosts(db, std::string(query)) : on_all_hosts(peers, query);
}

std::string Server::cluster_clause() const {
  if (is_on_cluster(*this)) return HouseCluster::of(db).clause();
  return peers.empty() ? "" : " on cluster " + quote(peers);
}

bool Server::replicates(const std::string& database) {
  const auto [known, is_new] = replicates_.try_emplace(database, false);
  if (is_new && !is_embedded()) {
    known->second = has_rows(
        db, fmt::format("system.databases where name = {} and engine in ('Replicated', 'Shared')", literal(database)));
  }
  return known->second;
}

std::string Server::uuids(const TableName& table) {
  if (!is_on_cluster(*this)) return this->table(table).value_or(Table{}).uuid;
  return joint_uuid(HouseCluster::of(db).survey(db, relation(table)));
}

bool Server::is_empty(const TableName& table) {
  const Copies copies = is_on_cluster(*this) ? HouseCluster::of(db).survey(db, relation(table)) : Copies{};
  return std::ranges::all_of(copies, [](const Copy& copy) { return copy.here || copy.rows == 0; }) &&
         !has_rows(db, table.sql());
}

std::int64_t Server::number(std::string_view query) { return db.lookup(query).at(0).at(0).as_int(); }

const std::string& Server::default_database() {
  if (default_database_.empty()) default_database_ = db.lookup("select currentDatabase()").at(0).at(0).as_string();
  return default_database_;
}

Columns Server::columns(const TableName& table, std::string_view condition) {
  Columns found;
  for (const jinja::Values& row : db.lookup(
           fmt::format("select name, type from system.columns where {} and {}", table.located("table"), condition))) {
    found.push_back({std::string(row[0].as_string()), std::string(row[1].as_string())});
  }
  return found;
}

Columns Server::describe(std::string_view query) const { return db.describe(in_brackets(query)); }

TableNames Server::sources(std::string_view query) {
  const sql::Tree tree = db.inspector().parse(db, query);
  return find_sources(tree.query, default_database());
}

bool Server::is_embedded() const {
  return build.target().settings["path"].truthy() && !build.target().settings["host"].truthy();
}

TableName target_of(const Node& node) {
  const std::optional<std::string> written = is_view_model(node) ? target_comment(node.compiled.body) : std::nullopt;
  return written ? parse_name(*written, node.schema).value_or(name_of(node)) : name_of(node);
}

TableName name_of(const Node& node) { return {node.schema, node.alias}; }

std::string assignments_of(const Value& settings) {
  const std::string clause = settings_clause(settings);
  return clause.empty() ? "" : clause.substr(clause.find(' ') + 1);
}

Value limits_in(const Value& settings) {
  static const Strings kMarks = {"max_",     "min_",     "insert", "timeout", "priority",
                                 "workload", "parallel", "allow_", "log_",    "join_algorithm"};
  Value limits = Value::dict();
  if (!settings.is_dict()) return limits;
  for (const auto& [key, value] : settings.as_dict()) {
    const std::string name = jinja::to_string(key);
    if (std::ranges::any_of(kMarks, [&](const std::string& mark) { return contains(name, mark); }))
      limits.as_dict().set(name, value);
  }
  return limits;
}

void pause(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

}  // namespace flowstone::clickhouse::views
