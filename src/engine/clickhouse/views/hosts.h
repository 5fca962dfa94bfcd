#pragma once

#include <functional>
#include <optional>

#include "engine/clickhouse/views/change.h"
#include "engine/clickhouse/views/server.h"

// Views on a cluster. Each shard has a pipeline of its own, which is changed as on one server, over a connection to
// that shard. Where tables have replicas, no host can be changed alone: the DDL goes to all at once, and nothing is
// exact.
namespace flowstone::clickhouse::views {

/// Whether the node's DDL goes to every host of a cluster.
inline bool is_on_cluster(const Server& server) { return server.db.reach().cluster != nullptr; }
/// Whether the session is speaking to one shard of several.
inline bool is_on_shard(const Server& server) { return !server.db.reach().host.empty(); }

/// Runs `work` on each shard in turn, after checking that all can be reached. On one server, or where there are
/// replicas, it runs once. `first` is true the first time.
void on_each_shard(Server& server, const TableName& target, const std::function<void(bool first)>& work);

/// Refuses a change, whose feeds know whether they are tapped, that would be wrong on this cluster.
void check_hosts(Server& server, const Deployment& deployment, const Change& change);

/// On a shard: waits until each insert that has begun on any host, and is to be passed on to one of these tables, has
/// arrived. Does nothing elsewhere.
void await_forwarded(Server& server, const Strings& tables);

}  // namespace flowstone::clickhouse::views
