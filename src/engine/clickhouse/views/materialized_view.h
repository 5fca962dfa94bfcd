#pragma once

#include <functional>
#include <string_view>

#include "engine/node_build.h"

// Materialized views that inserts fire or a schedule refreshes, and the tables that they write to.
// docs/materialized-views.md has the rules.
namespace flowstone::clickhouse::views {

Response build_materialized_view(NodeBuild& build);

/// Writer::rebuild. A table that views write to is changed together with them. Before a plain view takes such a table's
/// name, they are dropped, or they would fail every insert into their sources.
Response rebuild(NodeBuild& build, std::string_view materialization, const std::function<Response()>& plain);

class Server;
/// Goes through the node's deployment on a server that has a `rehearsal`. False if the node is built in the shared way.
bool rehearse_node(Server& server);

/// Whether materialized views write to the node's table, or are about to.
bool is_target(NodeBuild& build);

}  // namespace flowstone::clickhouse::views
