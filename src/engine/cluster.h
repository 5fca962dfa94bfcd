#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/connection.h"

namespace flowstone {

class NodeBuild;

struct Host {
  std::string name;  ///< As the cluster's definition has it, with its port.
  int shard = 0;
};

/// The servers that a profile names as one. It holds no connection, and all threads share it. docs/clusters.md has the
/// rules.
class Cluster {
 public:
  virtual ~Cluster() = default;

  /// Whether each database passes its DDL on by itself, so that no host can be changed alone.
  virtual bool replicates_ddl() const = 0;
  /// A source with the query's rows from every host. It fails if one is down.
  virtual std::string everywhere(std::string_view query) const = 0;
  virtual std::vector<Host> hosts(Executor& db) const = 0;
  /// What Reach::host takes for each of hosts(). Throws unless each of them answers there.
  virtual Strings addresses(Executor& db) const = 0;

  /// The table that holds each shard's rows of a sharded one.
  virtual Relation local_of(const Relation& table) const = 0;
  /// Makes or replaces a table that reads all shards of `local`, and spreads its inserts over them by the key.
  virtual void make_front(Executor& db, const Relation& front, const Relation& local, std::string_view key) const = 0;
  /// NodeBuild::create_table for the draft of a sharded model.
  virtual std::int64_t fill_shards(NodeBuild& build, const Relation& draft, std::string_view sql) const = 0;

  /// Refuses the configs with which a table would lose or double rows here.
  virtual void check_config(Executor& db, const jinja::Value& config) const = 0;
  /// Before a run adds to a table: throws unless this connection sees all of its rows.
  virtual void check_whole(Executor& db, const Relation& table) const = 0;
};

inline bool has_replicas(const std::vector<Host>& hosts) {
  return !hosts.empty() && hosts.size() > static_cast<std::size_t>(hosts.back().shard);
}

/// The draft of a sharded table is sharded too.
inline bool is_sharded(const Executor& db, const Relation& table) {
  const Reach reach = db.reach();
  return reach.cluster != nullptr && reach.sharded == replace_all(table.display(), kDraftSuffix, "");
}

/// The table in which the rows are stored.
inline Relation holder_of(const Executor& db, const Relation& table) {
  return is_sharded(db, table) ? db.reach().cluster->local_of(table) : table;
}

}  // namespace flowstone
