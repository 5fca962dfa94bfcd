#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/clickhouse/profile.h"
#include "engine/cluster.h"

namespace flowstone::clickhouse {

/// The SQL expression that identifies a server among those of its cluster.
inline constexpr std::string_view kIdentity = "concat(hostName(), ':', toString(tcpPort()))";

/// SQL for a `from` clause that gives the query's rows from every host of the named cluster.
std::string on_all_hosts(std::string_view cluster, std::string_view query);
/// Throws unless the server knows the profile's cluster, and the default database is of the kind that the profile says.
void check_cluster(Executor& db, const Profile& profile);

/// One host's table of some name.
struct Copy {
  std::size_t host = 0;  ///< The host's index in Cluster::hosts().
  bool here = false;     ///< Whether this connection goes to that host.
  std::string schema;
  std::string name;
  std::string engine;
  std::string engine_full;
  std::string uuid;
  std::string comment;
  std::int64_t rows = 0;
  bool feeds_views = false;

  bool is_replicated() const { return engine.starts_with("Replicated"); }
};

/// Tables on several hosts, in the order of the hosts.
using Copies = std::vector<Copy>;

/// The copies that have this table's name.
Copies copies_of(Copies copies, const Relation& table);
/// One identifier for all the copies. It stays the same for as long as no host's table is replaced.
std::string joint_uuid(const Copies& copies);

class HouseCluster final : public Cluster {
 public:
  /// The profile must outlive it.
  explicit HouseCluster(const Profile& profile) : profile_(profile) {}
  /// The executor's cluster. Call it only if the executor's reach has one.
  static const HouseCluster& of(const Executor& db) { return static_cast<const HouseCluster&>(*db.reach().cluster); }

  bool replicates_ddl() const override { return profile_.has_replicated_databases(); }
  std::string everywhere(std::string_view query) const override { return on_all_hosts(profile_.cluster, query); }
  std::vector<Host> hosts(Executor& db) const override;
  Strings addresses(Executor& db) const override;
  Relation local_of(const Relation& table) const override;
  void make_front(Executor& db, const Relation& front, const Relation& local, std::string_view key) const override;
  std::int64_t fill_shards(NodeBuild& build, const Relation& draft, std::string_view sql) const override;
  void check_config(Executor& db, const jinja::Value& config) const override;
  void check_whole(Executor& db, const Relation& table) const override;

  const std::string& name() const { return profile_.cluster; }
  /// The text ` on cluster <name>`.
  std::string clause() const;
  /// The `on cluster` clause for a table's DDL, or "" if the database passes that DDL to the other hosts by itself.
  std::string table_clause() const { return replicates_ddl() ? "" : clause(); }
  /// A statement that changes nothing. Each host runs it after all DDL that was sent before.
  std::string barrier() const;

  /// The tables of this database and name, on whichever hosts have them.
  Copies survey(Executor& db, const Relation& table) const;
  /// The tables on all hosts that meet `condition`, which is SQL over `system.tables`.
  Copies survey(Executor& db, std::string_view condition) const;
  /// The key by which a sharded table spreads its inserts, whatever its model says now.
  std::string sharding_key(Executor& db, const Relation& front) const;
  /// Waits until each replica of a replicated table has all its rows. Does nothing for a table that is not replicated.
  void sync(Executor& db, const Relation& table) const;
  /// The start of an insert into one host's table, up to and with a `settings` clause.
  std::string insert_on(std::size_t host, std::string_view table) const;
  /// Gives every other host a copy of a plain MergeTree that only this one has.
  void broadcast(Executor& db, const Relation& table) const;
  /// Throws if another host has rows in the table that this one does not get.
  void check_rows_are_here(Executor& db, const Copies& copies) const;

 private:
  Strings discover(Executor& db, const std::vector<Host>& all) const;

  const Profile& profile_;
};

}  // namespace flowstone::clickhouse
