#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/connection.h"

namespace flowstone {

class NodeBuild;

struct Host {
  std::string name;  ///< The host's name and port, as the cluster's definition has them.
  int shard = 0;
};

/// The servers that a profile names as one. It holds no connection, and all threads share it. docs/clusters.md has the
/// rules.
class Cluster {
 public:
  virtual ~Cluster() = default;

  /// Whether each database passes its DDL on by itself, so that no host can be changed alone.
  virtual bool replicates_ddl() const = 0;
  /// SQL for a `from` clause that gives the query's rows from every host. Reading it fails if a host is down.
  virtual std::string everywhere(std::string_view query) const = 0;
  virtual std::vector<Host> hosts(Executor& db) const = 0;
  /// The address of each of hosts(), in the form that Reach::host takes. Throws unless each host answers at its
  /// address.
  virtual Strings addresses(Executor& db) const = 0;

  /// The local table, which holds each shard's rows of a sharded table.
  virtual Relation local_of(const Relation& table) const = 0;
  /// Makes or replaces a table that reads all shards of `local`, and spreads its inserts over them by the key.
  virtual void make_front(Executor& db, const Relation& front, const Relation& local, std::string_view key) const = 0;
  /// NodeBuild::create_table for the draft of a sharded model.
  virtual std::int64_t fill_shards(NodeBuild& build, const Relation& draft, std::string_view sql) const = 0;

  /// Throws for a config with which a table would lose or double rows on this cluster.
  virtual void check_config(Executor& db, const jinja::Value& config) const = 0;
  /// Throws unless this connection sees all the table's rows. Call it before a run adds rows to the table.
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

/// The table that stores this table's rows: the local table if it is sharded, and otherwise the table itself.
inline Relation holder_of(const Executor& db, const Relation& table) {
  return is_sharded(db, table) ? db.reach().cluster->local_of(table) : table;
}

}  // namespace flowstone
