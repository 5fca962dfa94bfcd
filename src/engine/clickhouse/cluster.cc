#include "engine/clickhouse/cluster.h"

#include <algorithm>

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/table_engine.h"
#include "engine/clickhouse/tables.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

constexpr std::string_view kListHosts =
    "List each host's HTTP address in the profile, in the order of system.clusters: cluster_hosts: ['a:8123', "
    "'b:8123'].";

void check_setting(std::string_view name, std::string_view value, std::string_view where) {
  const bool off = value == "0" || equal_ignoring_case(value, "false");
  const bool harmful = name == "skip_unavailable_shards"
                           ? !off
                           : off && (name == "insert_distributed_sync" || name == "distributed_foreground_insert" ||
                                     name == "distributed_ddl_task_timeout");
  if (!harmful) return;
  throw runtime_error("With {} = {} in `{}`, a run could succeed before every shard has its rows.", name, value, where)
      .hint("Leave that setting out.");
}

bool is_loopback(std::string_view host) {
  return host.starts_with("127.") || host.starts_with("localhost") || host.starts_with("[::1]");
}

std::string identity(Executor& db) {
  return jinja::to_string(db.lookup(fmt::format("select {}", kIdentity)).at(0).at(0));
}

}  // namespace

std::string on_all_hosts(std::string_view cluster, std::string_view query) {
  return fmt::format("clusterAllReplicas({}, view({}))", literal(cluster), query);
}

void check_cluster(Executor& db, const Profile& profile) {
  for (const auto& [name, value] : profile.custom_settings) check_setting(name, value, "custom_settings");
  const jinja::Values row =
      db.lookup(fmt::format("select count(), uniqExact(host_name, port), (select any(engine) from system.databases "
                            "where name = {}) from system.clusters where cluster = {}",
                            literal(profile.schema), with_macros(profile.cluster)))
          .at(0);
  if (!row[0].truthy()) {
    throw runtime_error("The server knows no cluster '{}'.", profile.cluster)
        .hint("Set `cluster` in the profile to a name that system.clusters lists.");
  }
  if (!jinja::equal(row[0], row[1]))
    throw runtime_error("The cluster '{}' lists a host twice, which is not supported.", profile.cluster);
  const std::string engine = jinja::to_string(row[2]);
  const bool is_special = engine == "Replicated" || engine == "Shared";
  if (is_special ? profile.database_engine.starts_with(engine) : engine.empty() || !profile.has_replicated_databases())
    return;
  throw runtime_error("The database {} has the engine {}, which is not the profile's `database_engine`.",
                      profile.schema, engine)
      .hint(fmt::format("Set `database_engine: {}`. It decides which statements go ON CLUSTER.", engine));
}

Copies copies_of(Copies copies, const Relation& table) {
  std::erase_if(copies, [&](const Copy& copy) { return copy.schema != table.schema || copy.name != table.identifier; });
  return copies;
}

std::string joint_uuid(const Copies& copies) {
  Strings uuids;
  for (const Copy& copy : copies) uuids.push_back(copy.uuid);
  return join(uuids, " ");
}

std::string HouseCluster::clause() const { return " on cluster " + quote(profile_.cluster); }

std::string HouseCluster::barrier() const {
  return fmt::format("drop table if exists {}._flowstone_barrier{}", quote(profile_.schema), table_clause());
}

std::vector<Host> HouseCluster::hosts(Executor& db) const {
  std::vector<Host> found;
  for (const auto& row : db.lookup(fmt::format("select host_name, port, shard_num from system.clusters where cluster = "
                                               "{} order by shard_num, replica_num",
                                               with_macros(profile_.cluster)))) {
    const std::string name = jinja::to_string(row[0]);
    found.push_back({fmt::format("{}:{}", contains(name, ":") ? "[" + name + "]" : name, row[1].as_int()),
                     static_cast<int>(row[2].as_int())});
  }
  return found;
}

Strings HouseCluster::discover(Executor& db, const std::vector<Host>& all) const {
  if (all.size() == 1) return {profile_.address()};
  Strings found;
  const std::string port =
      fmt::format("select getServerPort('{}') as port", profile_.secure ? "https_port" : "http_port");
  for (const auto& row : db.lookup(fmt::format("select port from {} order by _shard_num", everywhere(port)))) {
    const std::string& name = all.at(found.size()).name;
    // A loopback address means the server itself on the server, but another machine from here. That machine must not be
    // sent the password.
    if (is_loopback(name) && !is_loopback(profile_.host))
      throw runtime_error("The cluster's host {} cannot be reached from here.", name).hint(std::string(kListHosts));
    found.push_back(fmt::format("{}:{}", name.substr(0, name.rfind(':')), row[0].as_int()));
  }
  return found;
}

Strings HouseCluster::addresses(Executor& db) const {
  const std::vector<Host> all = hosts(db);
  const auto identities = db.lookup(
      fmt::format("select id from {} order by _shard_num", everywhere(fmt::format("select {} as id", kIdentity))));
  Strings found = profile_.cluster_hosts.empty() ? discover(db, all) : profile_.cluster_hosts;
  if (found.size() != all.size()) {
    throw runtime_error("`cluster_hosts` lists {}, and the cluster has {}.", count_of(found.size(), "host"), all.size())
        .hint(std::string(kListHosts));
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Reaching reaching(db, {.host = found[i]});
    try {
      if (identity(db) != jinja::to_string(identities.at(i).at(0)))
        throw Error(ErrorKind::kDatabase, fmt::format("Another server answers at {}.", found[i]));
    } catch (Error& error) {
      if (error.kind != ErrorKind::kDatabase) throw;
      error.cause = fmt::format("This needs a connection to the host {} itself. {}", all[i].name, error.cause);
      throw std::move(error).hint(std::string(kListHosts));
    }
  }
  return found;
}

Relation HouseCluster::local_of(const Relation& table) const {
  if (const std::string& name = table.identifier; name.ends_with(kDraftSuffix))
    return local_of(table.sibling(name.substr(0, name.size() - kDraftSuffix.size()))).suffixed(kDraftSuffix);
  Relation local = table.suffixed(profile_.local_suffix).as("table");
  local.schema = profile_.local_db_prefix + table.schema;
  return local;
}

void HouseCluster::make_front(Executor& db, const Relation& front, const Relation& local, std::string_view key) const {
  db.run(fmt::format("create or replace table {} as {}\nengine = Distributed({}, {}, {}, {})", front.render(),
                     local.render(), literal(profile_.cluster), literal(local.schema), literal(local.identifier), key));
}

void HouseCluster::check_config(Executor& db, const jinja::Value& config) const {
  const std::string engine(trim(config["engine"].truthy() ? jinja::to_string(config["engine"]) : ""));
  if (config["query_settings"].is_dict()) {
    for (const auto& [name, value] : config["query_settings"].as_dict())
      check_setting(jinja::to_string(name), jinja::to_string(value), "query_settings");
  }
  if (db.reach().sharded.empty()) return;
  const bool replicated = engine.starts_with("Replicated");
  const auto strays = db.lookup(fmt::format(
      "select 1 from system.clusters where cluster = {} and replica_num > 1 and internal_replication != {:d}",
      with_macros(profile_.cluster), replicated));
  if (strays.empty()) return;
  throw compilation_error("The cluster's `internal_replication` is {} and the model's engine is {}, so {}.",
                          !replicated, replicated ? "replicated" : "not replicated",
                          replicated ? "each row would be written twice" : "each row would reach only one replica")
      .hint("Use a Replicated engine on a cluster that has `internal_replication`.");
}

void HouseCluster::check_whole(Executor& db, const Relation& table) const {
  const Relation holder = holder_of(db, table);
  const bool sharded = is_sharded(db, table);
  for (const Copy& front : sharded ? survey(db, table) : Copies{}) {
    if (front.engine == "Distributed") continue;
    throw runtime_error("{} is a {} table, and not yet a Distributed one.", table.display(), front.engine)
        .hint("Run with --full-refresh to rebuild it on the shards.");
  }
  const Copies copies = survey(db, holder);
  const std::vector<Host> all = hosts(db);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i < copies.size() && copies[i].host == i) continue;
    throw runtime_error("{} is missing on the host {}.", holder.display(), all[i].name)
        .hint("Create it there, run with --full-refresh, or set disable_on_cluster=true on the model.");
  }
  sync(db, holder);
  if (!sharded) check_rows_are_here(db, copies);
}

void HouseCluster::check_rows_are_here(Executor& db, const Copies& copies) const {
  const auto own = std::ranges::find(copies, true, &Copy::here);
  const std::vector<Host> all = hosts(db);
  for (const Copy& copy : copies) {
    if (copy.here || copy.rows == 0) continue;
    // A Keeper path with no {shard} in it makes the tables of all shards replicas of one table.
    const bool is_replica =
        own != copies.end() && copy.is_replicated() &&
        (all.at(copy.host).shard == all.at(own->host).shard || !contains(copy.engine_full, "{shard}"));
    if (is_replica) continue;
    throw runtime_error("{}.{} has rows on the host {}, and this run reached another host, which does not get them.",
                        copy.schema, copy.name, all.at(copy.host).name)
        .hint(
            "Point the profile at that host. Or rebuild the model with --full-refresh, as a distributed one or with a "
            "Replicated engine.");
  }
}

Copies HouseCluster::survey(Executor& db, const Relation& table) const { return survey(db, located(table)); }

Copies HouseCluster::survey(Executor& db, std::string_view condition) const {
  const std::string each = fmt::format(
      "select {} as id, database, name, engine, engine_full, toString(uuid) as own_uuid, comment, "
      "toInt64(ifNull(total_rows, 0)) as size, notEmpty(dependencies_table) as feeds from system.tables where {}",
      kIdentity, condition);
  Copies copies;
  for (const auto& row :
       db.lookup(fmt::format("select _shard_num, *, (select {}) from {} order by 1", kIdentity, everywhere(each)))) {
    const auto text = [&](std::size_t column) { return jinja::to_string(row[column]); };
    copies.push_back({static_cast<std::size_t>(row[0].as_int() - 1), text(1) == text(10), text(2), text(3), text(4),
                      text(5), text(6), text(7), row[8].as_int(), row[9].truthy()});
  }
  return copies;
}

std::string HouseCluster::sharding_key(Executor& db, const Relation& front) const {
  const auto rows = db.lookup("select engine_full from system.tables where " + located(front));
  const Strings arguments = rows.empty() ? Strings{} : TableEngine(rows[0][0].as_string()).arguments;
  return arguments.size() > 3 ? arguments[3] : db.reach().sharding_key;
}

void HouseCluster::sync(Executor& db, const Relation& table) const {
  const Copies copies = survey(db, table);
  if (std::ranges::any_of(copies, &Copy::is_replicated))
    db.run(fmt::format("system sync replica{} {} lightweight", clause(), table.render()));
}

std::string HouseCluster::insert_on(std::size_t host, std::string_view table) const {
  return fmt::format("insert into function clusterAllReplicas({}, {}) settings insert_shard_id = {}",
                     literal(profile_.cluster), table, host + 1);
}

void HouseCluster::broadcast(Executor& db, const Relation& table) const {
  db.run(fmt::format("create table if not exists {}{} ({}) engine = MergeTree order by tuple()", table.render(),
                     table_clause(), column_definitions(describe_source(db, table.render()))));
  for (const Copy& copy : survey(db, table)) {
    if (copy.here) continue;
    // One thread keeps the order of the rows.
    db.run(fmt::format("{}, max_threads = 1\nselect * from {}", insert_on(copy.host, table.render()), table.render()));
  }
}

}  // namespace flowstone::clickhouse
