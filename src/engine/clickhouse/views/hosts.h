#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/clickhouse/views/change.h"
#include "engine/clickhouse/views/server.h"

// Views on a cluster. Where each shard is a pipeline of its own, it is changed as one server is, over a connection to
// that shard. Where tables have replicas, or a view reads a Distributed table, no host can be changed alone: the DDL
// goes to all at once, and the rows are read and written share by share.
namespace flowstone::clickhouse::views {

/// Whether the node's DDL goes to every host of a cluster.
inline bool is_on_cluster(const Server& server) { return server.db.reach().cluster != nullptr; }
/// Whether the session is changing one shard of several by itself.
inline bool is_on_shard(const Server& server) { return !is_on_cluster(server) && !server.db.reach().host.empty(); }

/// The session's reach, or else that of the table's database if it has replicas which the profile does not name.
Reach reach_for(const Server& server, const TableName& table);

/// Runs `work` on each shard in turn, after checking that all can be reached. On one server, or where no host can be
/// changed alone, it runs once. `first` is true the first time. `sources` are those of the views that it will make.
void on_each_shard(Server& server, const TableName& target, const std::function<void(bool first)>& work,
                   const TableNames& sources = {});

/// The same, for the model that makes the target. If a full refresh has replaced the target on some shards and not on
/// others, Server::full_refresh() is true on the others.
void build_on_each_shard(Server& server, const TableName& target, const std::function<void(bool first)>& work,
                         const TableNames& sources = {});

/// Refuses a change, whose feeds know whether they are tapped, that would be wrong on this cluster.
void check_hosts(Server& server, const Deployment& deployment, const Change& change);

/// Waits until each insert that has begun on any host, and that a Distributed table is to pass on to one of these
/// tables, has arrived. Does nothing on one server.
void await_forwarded(Server& server, const Strings& tables);

/// The hosts that hold the same rows of a table.
struct Share {
  std::vector<std::size_t> hosts;  ///< Indexes in Cluster::hosts(). Empty for all the hosts that the change is on.
  std::string address;             ///< Of the host on which to read those rows; "" for the one that is connected.
};
using Shares = std::vector<Share>;

/// Each row of the table is in one of them. Their order is the same whichever host a run connects to.
Shares shares_of(Server& server, const TableName& table);

/// While an OnShare lives, statements go to the share's host.
class OnShare {
 public:
  OnShare(Server& server, const Share& share);

 private:
  Reaching reaching_;
};

/// Runs DDL on the host to which the connection is speaking, and not `ON CLUSTER`.
void run_here(Server& server, std::string_view statement);

/// What follows `from` for the rows that the share's hosts have in a work table, of which each host has its own.
std::string work_rows(const Server& server, const TableName& table, const Share& share = {});

/// Whether `test` holds on each share of the table, once that has caught up with it and with `others`.
bool holds_on_each_share(Server& server, const TableName& table, const TableNames& others,
                         const std::function<bool()>& test);

}  // namespace flowstone::clickhouse::views
