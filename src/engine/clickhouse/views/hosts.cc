#include "engine/clickhouse/views/hosts.h"

#include <algorithm>
#include <optional>

#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/views/journal.h"
#include "engine/engine.h"
#include "jinja/ops.h"
#include "manifest/invocation.h"

namespace flowstone::clickhouse::views {
namespace {

/// Each host compares a gate with its own clock, or with that of the host that forwarded the insert. The gates allow
/// for this much.
constexpr double kMostSkewSeconds = 0.1;
/// The UUIDs that the target had on all hosts follow.
constexpr std::string_view kRefreshMark = "Flowstone is rebuilding this table's namesake shard by shard. Format 1. ";

bool has_replicated_engine(Server& server, const TableName& target) {
  const Node* owner = server.node_at(target);
  if (owner != nullptr && trim(jinja::to_string(owner->config["engine"])).starts_with("Replicated")) return true;
  return server.table(target).value_or(Table{}).is_replicated();
}

bool is_distributed(Server& server, const Deployment& deployment, const TableName& name) {
  const Table* known = deployment.find(name);
  return (known != nullptr ? *known : server.table(name).value_or(Table{})).engine == "Distributed";
}

bool is_changed_at_once(Server& server, const TableName& target, TableNames sources) {
  const Cluster& cluster = *server.db.reach().cluster;
  if (cluster.replicates_ddl() || has_replicas(cluster.hosts(server.db)) || has_replicated_engine(server, target))
    return true;
  const Deployment deployment = server.read({target});
  if (const Table* journal = deployment.find(work_name(target, "journal"))) return Journal::is_of_cluster(*journal);
  for (const Table* view : deployment.writers(target)) sources.push_back(deployment.source_of(view->name));
  // A queue that feeds a Distributed table must be stopped on all hosts together.
  bool has_queue = false;
  bool has_front = false;
  for (const TableName& name : deployment.upstream(sources)) {
    const Table* table = deployment.find(name);
    has_queue |= table != nullptr && table->is_stream();
    has_front |= table != nullptr && table->engine == "Distributed";
  }
  return (has_queue && has_front) ||
         std::ranges::any_of(sources, [&](const TableName& name) { return is_distributed(server, deployment, name); });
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
  if (!change.feeds.empty() && is_distributed(server, deployment, change.target)) {
    throw compilation_error("The target {} is a Distributed table, which is not supported on a cluster.",
                            change.target.display())
        .hint("Give the view a `table` model as its target. Each shard then has its own rows of it.");
  }
  for (const Feed& feed : change.feeds) {
    for (const TableName& source : is_on_shard(server) && feed.tapped ? feed.sources : TableNames{}) {
      if (!is_distributed(server, deployment, source)) continue;
      throw compilation_error("The view {} now reads the Distributed table {}, which its deployed query does not.",
                              feed.view.name.display(), source.display())
          .hint("Run once without --full-refresh, which deploys the new query, and then with it.");
    }
  }
}

/// A statement that fails on one host would leave the others with a gate that has closed.
void check_closable(Server& server, const Change& change) {
  const HouseCluster& cluster = HouseCluster::of(server.db);
  for (const Retired& view : change.retired) {
    if (std::ranges::none_of(change.feeds, [&](const Feed& feed) { return change.is_seamless(feed); })) return;
    if (cluster.survey(server.db, server.relation(view.name)).size() == cluster.hosts(server.db).size()) continue;
    throw runtime_error("The view {} is missing on some hosts of the cluster. Nothing was changed.",
                        view.name.display())
        .hint("Create it there, or drop it on the others.");
  }
}

void flush_queues(Server& server, const Strings& tables) {
  Strings mentions;
  for (const std::string& table : tables) {
    mentions.push_back(fmt::format("position(engine_full, {}) > 0", literal(literal(table))));
    mentions.push_back("name = " + literal(table));
  }
  TableNames fronts;
  Strings names = tables;
  for (const auto& row : server.db.lookup(
           fmt::format("select database, name from system.tables where database in (select name from system.databases "
                       "where engine in ('Atomic', 'Ordinary', 'Replicated')) and engine = 'Distributed' and ({})",
                       join(mentions, " or ")))) {
    fronts.push_back({jinja::to_string(row[0]), jinja::to_string(row[1])});
    names.push_back(fronts.back().table);
  }
  if (fronts.empty()) return;
  server.await_inserts(names);
  // An insert that has ended may have left its rows in a queue.
  for (const TableName& front : fronts)
    server.db.run(fmt::format("system flush distributed{} {}", server.cluster_clause(), front.sql()));
}

void run_once(Server& server, const TableName& target, const std::function<void(bool first)>& work) {
  const Reaching reaching(server.db, reach_for(server, target));
  work(true);
}

void visit_shards(Server& server, const std::function<void(bool first)>& work) {
  for (const std::string& address : server.shards) {
    const Reaching reaching(server.db, {.host = address});
    work(address == server.shards.front());
  }
}

/// Whether this shard still has the table that a full refresh began with, and another has a new one.
bool is_left_behind(Server& server, const Reach& whole, const TableName& target, const Table& mark) {
  if (!mark.comment.starts_with(kRefreshMark)) {
    throw runtime_error("{} was left by a newer release of Flowstone.", mark.name.display())
        .hint("Run that release again to finish its work.");
  }
  const auto is_old = [&](const std::string& uuid) { return has_uuid(mark.comment, uuid); };
  if (!is_old(server.uuids(target))) return false;
  const Reaching reaching(server.db, whole);
  return !std::ranges::all_of(split(server.uuids(target), ' '), is_old);
}

}  // namespace

Reach reach_for(const Server& server, const TableName& table) {
  const Cluster* replicas = is_on_shard(server) ? nullptr : server.build.engine().replicas_of(table.database);
  return replicas != nullptr ? Reach{replicas} : server.db.reach();
}

void on_each_shard(Server& server, const TableName& target, const std::function<void(bool first)>& work,
                   const TableNames& sources) {
  if (!is_on_cluster(server) || is_changed_at_once(server, target, sources)) return run_once(server, target, work);
  server.shards = server.db.reach().cluster->addresses(server.db);
  visit_shards(server, work);
}

void build_on_each_shard(Server& server, const TableName& target, const std::function<void(bool first)>& work,
                         const TableNames& sources) {
  if (!is_on_cluster(server) || is_changed_at_once(server, target, sources)) return run_once(server, target, work);
  const Reach whole = server.db.reach();
  server.shards = whole.cluster->addresses(server.db);
  const TableName name = work_name(target, "refresh");
  const bool refreshes = server.build.full_refresh() && !server.build.invocation().empty;
  std::optional<Table> mark = server.table(name);
  const std::string uuids = refreshes ? server.uuids(target) : "";
  const auto is_marked = [&](const std::string& uuid) { return mark && has_uuid(mark->comment, uuid); };
  // An earlier mark stays for as long as it names some shard's table.
  if (!uuids.empty() && std::ranges::none_of(split(uuids, ' '), is_marked)) {
    if (mark) server.db.run("drop table if exists " + name.sql());
    mark = Table{.name = name, .comment = fmt::format("{}{}", kRefreshMark, uuids)};
    server.db.run(fmt::format("create table if not exists {} (a UInt8) engine = MergeTree order by tuple() comment {}",
                              name.sql(), literal(mark->comment)));
  }
  visit_shards(server, [&](bool first) {
    server.owes_refresh = mark && !refreshes && is_left_behind(server, whole, target, *mark);
    if (server.owes_refresh) {
      server.build.inform(fmt::format("Finishing the full refresh of {} on the host {}, which an earlier run began.",
                                      target.display(), server.db.reach().host));
    }
    work(first);
  });
  server.owes_refresh = false;
  if (mark && !server.build.invocation().empty) server.db.run("drop table if exists " + name.sql());
}

void check_hosts(Server& server, const Deployment& deployment, const Change& change) {
  if (!is_on_cluster(server) && !is_on_shard(server)) return;
  refuse_distributed(server, deployment, change);
  if (std::ranges::none_of(change.feeds, &Feed::tapped)) return;
  if (is_on_cluster(server)) check_closable(server, change);
  check_clocks(server, is_on_cluster(server) ? *server.db.reach().cluster : *server.build.engine().cluster());
}

void await_forwarded(Server& server, const Strings& tables) {
  if (is_on_cluster(server)) return flush_queues(server, tables);
  for (const std::string& address : is_on_shard(server) ? server.shards : Strings{}) {
    const Reaching reaching(server.db, {.host = address});
    flush_queues(server, tables);
  }
}

Shares shares_of(Server& server, const TableName& table) {
  if (!is_on_cluster(server) || table.table.empty()) return {{}};
  const HouseCluster& cluster = HouseCluster::of(server.db);
  const Copies copies = cluster.survey(server.db, server.relation(table));
  if (copies.empty() || copies.front().engine == "Distributed") return {{}};
  const std::vector<Host> hosts = cluster.hosts(server.db);
  if (hosts.back().shard == 1 && std::ranges::all_of(copies, &Copy::is_replicated)) return {{}};

  // Only its path in Keeper tells whether a table is replicated within each shard, or across them.
  Strings paths(hosts.size());
  if (std::ranges::any_of(copies, &Copy::is_replicated)) {
    for (const auto& row : server.db.lookup(
             "select _shard_num, zookeeper_path from " +
             server.everywhere("select zookeeper_path from system.replicas where " + table.located("table"))))
      paths.at(row[0].as_int() - 1) = row[1].as_string();
  }
  Shares shares;
  for (const Copy& copy : copies) {
    const std::string& path = paths[copy.host];
    const auto same = [&](const Share& share) { return !path.empty() && paths[share.hosts.front()] == path; };
    const auto found = std::ranges::find_if(shares, same);
    (found == shares.end() ? shares.emplace_back() : *found).hosts.push_back(copy.host);
  }
  const auto here = std::ranges::find(copies, true, &Copy::here);
  Strings addresses;
  for (Share& share : shares) {
    if (here != copies.end() && std::ranges::count(share.hosts, here->host) > 0) continue;
    if (addresses.empty()) addresses = cluster.addresses(server.db);
    share.address = addresses.at(share.hosts.front());
  }
  return shares;
}

OnShare::OnShare(Server& server, const Share& share)
    : reaching_(server.db, share.address.empty() ? server.db.reach()
                                                 : Reach{.cluster = server.db.reach().cluster, .host = share.address}) {
}

void run_here(Server& server, std::string_view statement) {
  const Reaching reaching(server.db, {.host = server.db.reach().host});
  server.db.run(statement);
}

std::string work_rows(const Server& server, const TableName& table, const Share& share) {
  if (!is_on_cluster(server)) return table.sql();
  Strings numbers;
  for (const std::size_t host : share.hosts) numbers.push_back(std::to_string(host + 1));
  return fmt::format("(select * from {}{})", server.everywhere("select * from " + table.sql()),
                     numbers.empty() ? "" : fmt::format(" where _shard_num in ({})", join(numbers, ", ")));
}

bool holds_on_each_share(Server& server, const TableName& table, const TableNames& others,
                         const std::function<bool()>& test) {
  return std::ranges::all_of(shares_of(server, table), [&](const Share& share) {
    const OnShare there(server, share);
    for (const TableName& other : others) server.sync(other);
    server.sync(table);
    return test();
  });
}

}  // namespace flowstone::clickhouse::views
