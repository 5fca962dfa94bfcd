#include "engine/clickhouse/views/prepare.h"

#include <algorithm>

#include "engine/clickhouse/features.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/consumers.h"
#include "engine/clickhouse/views/cut.h"
#include "engine/clickhouse/views/hosts.h"
#include "jinja/ops.h"
#include "manifest/target.h"

namespace flowstone::clickhouse::views {
namespace {

class Preparation {
 public:
  Preparation(Server& server, Deployment deployment, Change& change)
      : server_(server), deployment_(std::move(deployment)), change_(change) {
    // A source that no view has read so far may be in a database that was not looked at.
    for (const Feed& feed : change.feeds) {
      for (const TableName& name : feed.sources) {
        if (deployment_.find(name) == nullptr) deployment_.tables[name] = server.table(name).value_or(Table{name});
      }
    }
  }

  void run() {
    TableNames sources;
    for (Feed& feed : change_.feeds) {
      // Any view on a queue takes its messages, so a queue is never tapped.
      feed.tapped = needs_cut(feed) && !reads(feed, &Table::is_stream);
      if (feed.tapped) sources.insert(sources.end(), feed.sources.begin(), feed.sources.end());
      if (reads(feed, &Table::is_shared) && !is_on_cluster(server_)) change_.peers = cloud_cluster();
    }
    server_.peers = change_.peers;
    visible_ = can_see_inserts(server_);
    check_hosts(server_, deployment_, change_);
    for (std::size_t i = 0; i < change_.feeds.size(); ++i) prepare_feed(i);
    for (const Retired& view : change_.retired) sources.push_back(view.source);
    if (visible_ && !cannot_flush_) change_.watched = deployment_.entrances(sources);
  }

 private:
  bool needs_cut(const Feed& feed) const {
    return feed.view.refresh.empty() && !feed.window && (feed.history || change_.is_seamless(feed));
  }

  bool reads(const Feed& feed, bool (Table::*is)() const) const {
    return std::ranges::any_of(feed.sources, [&](const TableName& name) { return (deployment_.find(name)->*is)(); });
  }

  std::vector<const Table*> upstream(const Feed& feed) const {
    std::vector<const Table*> tables;
    for (const TableName& name : deployment_.upstream(feed.sources)) {
      if (const Table* table = deployment_.find(name)) tables.push_back(table);
    }
    return tables;
  }

  std::string cloud_cluster() const {
    const Value& named = server_.build.target().settings["cluster"];
    return named.truthy() ? jinja::to_string(named) : "default";
  }

  void prepare_feed(std::size_t index) {
    Feed& feed = change_.feeds[index];
    if (feed.tapped && feed.boundary) return cuts_for(server_, change_, index).front()->check();
    // The first view on a queue would take messages that the second never gets.
    const auto shares_source = [&](const Feed& other) { return &other != &feed && other.sources == feed.sources; };
    const bool has_twin =
        !feed.window && reads(feed, &Table::is_stream) && std::ranges::any_of(change_.feeds, shares_source);
    if (needs_cut(feed) || has_twin) find_consumers(feed);
    if (!feed.tapped) return;
    feed.unseen = why_unseen(feed);
    if (change_.consumers.empty() && feed.unseen.empty()) refuse_hidden_feeds(feed);
    warn_of_replicas(feed);
  }

  void find_consumers(const Feed& feed) {
    for (const Table* table : upstream(feed)) {
      if (!table->is_stream() || std::ranges::count(change_.consumers, table->name) > 0) continue;
      const std::string name = table->name.display();
      if (table->engine != "Kafka") {
        if (!needs_cut(feed)) continue;
        throw not_exact(feed, fmt::format("rows reach it from the {} table {}, and only a Kafka table can be paused",
                                          table->engine, name));
      }
      if (const std::string grants = missing_grants(server_, *table); !grants.empty()) {
        throw not_exact(feed, fmt::format("rows reach it from the Kafka table {}, and pausing that takes the grants {}",
                                          name, grants));
      }
      change_.consumers.push_back(table->name);
    }
  }

  std::string why_unseen(const Feed& feed) {
    std::string why;
    for (const Table* table : upstream(feed)) {
      if (std::string found = why_unseen(*table); !found.empty()) why = std::move(found);
    }
    if (!visible_) why = "waiting for its inserts takes the grant SELECT on system.processes";
    if (!server_.db.has(feature::kInsertStart))
      why = fmt::format("changing views under inserts takes ClickHouse {} or later", kFullySupported);
    if (why.empty() && !is_on_cluster(server_) && change_.peers.empty() && may_have_replicas())
      why =
          "waiting for the inserts on the database's other replicas takes the grants REMOTE, CLUSTER, and SELECT on "
          "system.clusters";
    return why;
  }

  bool may_have_replicas() const {
    const std::string& database = change_.target.database;
    if (!server_.replicates(database)) return false;
    const auto row =
        row_if_granted(server_.db, "select count() > 1 from system.clusters where cluster = " + literal(database));
    return !row || row->at(0).truthy();
  }

  std::string why_unseen(const Table& table) {
    const std::string name = table.name.display();
    if (table.engine == "Buffer")
      return fmt::format("the Buffer table {} inserts in the background, where it cannot be waited for", name);
    if (table.is_replicated() && !is_granted(server_.db, "system sync replica", server_.relation(table.name)))
      return fmt::format("catching up with the other replicas takes the grant SYSTEM SYNC REPLICA on {}", name);
    if (table.engine != "Distributed") return "";
    if (!is_on_cluster(server_) && !is_on_shard(server_))
      return fmt::format("waiting for the inserts of the Distributed table {} takes `cluster` in the profile", name);
    if (is_granted(server_.db, "system flush distributed", server_.relation(table.name))) return "";
    cannot_flush_ = true;
    return fmt::format("waiting for the queue of {0} takes the grant SYSTEM FLUSH DISTRIBUTED on {0}", name);
  }

  /// `system.tables` lists no Kafka or Buffer table that the user has no grant on, but their parts have no query id.
  /// A table that the project builds may have such parts from a replica that copied a partition.
  void refuse_hidden_feeds(const Feed& feed) {
    if (sees_all_tables(server_.db)) return;
    Strings tables;
    for (const Table* table : upstream(feed)) {
      if (server_.node_at(table->name) == nullptr) tables.push_back(fmt::format("({})", table->name.located("table")));
    }
    if (tables.empty() || !server_.flush_part_log()) return;
    const std::string parts = fmt::format(
        "select 1 from system.part_log where event_date >= yesterday() and event_type = 'NewPart' and query_id = '' "
        "and ({}) limit 1",
        join(tables, " or "));
    if (has_rows(server_.db, server_.everywhere(parts))) throw not_exact(feed, kHiddenFeed);
  }

  void warn_of_replicas(const Feed& feed) {
    if (is_on_cluster(server_) || !change_.peers.empty() || !reads(feed, &Table::is_replicated) ||
        server_.replicates(change_.target.database))
      return;
    const TableName& source = feed.sources.front();
    const auto others = row_if_granted(
        server_.db, "select max(total_replicas) > 1 from system.replicas where " + source.located("table"));
    if (!others || !others->at(0).truthy()) return;
    server_.build.warn(
        fmt::format("{} has other replicas, and the view {} is made on this one alone, so it gets only the inserts "
                    "that come here. Set `cluster` in the profile to make it on all.",
                    source.display(), feed.view.name.display()));
  }

  Server& server_;
  Deployment deployment_;
  Change& change_;
  bool visible_ = false;
  bool cannot_flush_ = false;
};

}  // namespace

void prepare(Server& server, const Deployment& deployment, Change& change) {
  const Table* target = deployment.find(change.target);
  change.target_uuid = target != nullptr ? target->uuid : "";
  change.chained = target != nullptr && !target->readers.empty();
  change.watched.clear();
  change.consumers.clear();
  for (Feed& feed : change.feeds) {
    feed.reads_target = change.rebuilds && feed.history && feed.view.refresh.empty() &&
                        names_table(feed.view.query, change.target, feed.view.name.database);
  }
  if (is_on_cluster(server)) {
    change.target_uuid = server.uuids(change.target);
    for (Retired& view : change.retired) view.uuid = server.uuids(view.name);
  }
  if (!server.is_embedded()) Preparation(server, deployment, change).run();
}

bool can_see_inserts(Server& server) {
  return row_if_granted(server.db, "select count() from " + server.everywhere("select 1 from system.processes"))
      .has_value();
}

}  // namespace flowstone::clickhouse::views
