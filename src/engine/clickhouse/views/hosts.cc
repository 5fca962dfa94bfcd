#include "engine/clickhouse/views/hosts.h"

#include <algorithm>

#include "engine/cluster.h"
#include "engine/engine.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse::views {
namespace {

/// A forwarded insert has its start time from the host that first got it. The gates allow for this much.
constexpr double kMostSkewSeconds = 0.1;

bool has_replicated_engine(Server& server, const TableName& target) {
  const Node* owner = server.node_at(target);
  if (owner != nullptr && trim(jinja::to_string(owner->config["engine"])).starts_with("Replicated")) return true;
  return server.table(target).value_or(Table{}).is_replicated();
}

void check_clocks(Server& server, const Cluster& cluster) {
  const double before = server.clock();
  const jinja::Values row =
      server.db
          .lookup("select min(at), max(at) from " + cluster.everywhere("select toUnixTimestamp64Milli(now64(3)) as at"))
          .at(0);
  const double after = server.clock();
  const double skew = std::max(before - (static_cast<double>(row[0].as_int()) / 1000),
                               (static_cast<double>(row[1].as_int()) / 1000) - after);
  if (skew <= kMostSkewSeconds) return;
  throw runtime_error("The clocks of the cluster's hosts differ by {:.1f} s or more, so no change of views is exact.",
                      skew)
      .hint("Synchronise them. Or pause the inserts and set cutover='window'.");
}

void refuse_distributed(Server& server, const Deployment& deployment, const Change& change) {
  const auto is_distributed = [&](const TableName& name) {
    const Table* known = deployment.find(name);
    return (known != nullptr ? *known : server.table(name).value_or(Table{})).engine == "Distributed";
  };
  for (const Feed& feed : change.feeds) {
    if (is_distributed(change.target)) {
      throw compilation_error("The target {} is a Distributed table, which is not supported on a cluster.",
                              change.target.display())
          .hint("Give the view a `table` model as its target. Each shard then has its own rows of it.");
    }
    const auto source = std::ranges::find_if(feed.sources, is_distributed);
    if (source == feed.sources.end() || !(feed.history || feed.tapped)) continue;
    throw compilation_error("The view {} reads the Distributed table {}, so each shard would load the history of all.",
                            feed.view.name.display(), source->display())
        .hint("Select from the local table behind it.");
  }
}

/// The history is read on one host, so it must be whole there, and must reach the others by replication.
void check_replicas(Server& server, const Change& change) {
  const std::vector<Host> hosts = server.db.reach().cluster->hosts(server.db);
  const auto is_replicated = [&](const TableName& name) {
    return server.table(name).value_or(Table{}).is_replicated();
  };
  for (const Feed& feed : change.feeds) {
    const bool is_whole = hosts.back().shard == 1 && has_replicated_engine(server, change.target) &&
                          std::ranges::all_of(feed.sources, is_replicated);
    if (feed.history && !is_whole) {
      throw runtime_error(
          "The history of {} cannot be loaded: with replicas, that is supported only on one shard whose "
          "source and target are both replicated. Nothing was changed.",
          feed.view.name.display())
          .hint("Set catchup=False and cutover='window', and load each shard's history yourself.");
    }
    if (!feed.tapped) continue;
    throw runtime_error(
        "The view {} cannot be changed without a risk of losing rows: inserts may come through other "
        "replicas. Nothing was changed.",
        feed.view.name.display())
        .hint("Pause the inserts and set cutover='window', with which rows that arrive during the change may be lost.");
  }
}

}  // namespace

void on_each_shard(Server& server, const TableName& target, const std::function<void(bool first)>& work) {
  const Cluster* cluster = server.db.reach().cluster;
  if (cluster == nullptr) return work(true);
  if (cluster->replicates_ddl() || has_replicas(cluster->hosts(server.db)) || has_replicated_engine(server, target)) {
    // Its entries are on the host that the run reached which made it.
    if (const TableName journal = work_name(target, "journal"); server.table(journal))
      cluster->check_whole(server.db, server.relation(journal));
    return work(true);
  }
  server.shards = cluster->addresses(server.db);
  for (const std::string& address : server.shards) {
    const Reaching reaching(server.db, {.host = address});
    work(address == server.shards.front());
  }
}

void check_hosts(Server& server, const Deployment& deployment, const Change& change) {
  if (!is_on_cluster(server) && !is_on_shard(server)) return;
  refuse_distributed(server, deployment, change);
  if (is_on_cluster(server)) return check_replicas(server, change);
  if (std::ranges::any_of(change.feeds, &Feed::tapped)) check_clocks(server, *server.build.engine().cluster());
}

void await_forwarded(Server& server, const Strings& tables) {
  if (!is_on_shard(server)) return;
  Strings mentions;
  for (const std::string& table : tables)
    mentions.push_back(fmt::format("position(engine_full, {}) > 0", literal(literal(table))));
  for (const std::string& address : server.shards) {
    const Reaching reaching(server.db, {.host = address});
    TableNames fronts;
    Strings names = tables;
    for (const auto& row : server.db.lookup(fmt::format(
             "select database, name from system.tables where database in (select name from system.databases where "
             "engine in ('Atomic', 'Ordinary')) and engine = 'Distributed' and ({})",
             join(mentions, " or ")))) {
      fronts.push_back({jinja::to_string(row[0]), jinja::to_string(row[1])});
      names.push_back(fronts.back().table);
    }
    server.await_inserts(names);
    // An insert that has ended may have left its rows in a queue.
    for (const TableName& front : fronts) server.db.run("system flush distributed " + front.sql());
  }
}

}  // namespace flowstone::clickhouse::views
