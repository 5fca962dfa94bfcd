#pragma once

#include <functional>

#include "engine/clickhouse/views/change.h"
#include "engine/clickhouse/views/server.h"

// All creating, replacing and dropping of views goes through here. Call these inside Server::with_target.
namespace flowstone::clickhouse::views {

/// Makes the table that is to replace the target, under the name that it is given.
using MakeTable = std::function<void(const Relation&)>;

/// Makes the change, so that no row is lost or doubled. If it fails before the history has been read, the old pipeline
/// serves on as it was; after that, settle() finishes it. With no `make_table`, a new table is like the old one.
void apply(Server& server, const Deployment& deployment, Change change, const MakeTable& make_table = {});

/// Finishes or undoes what an earlier run left of a change to the target, and returns what is deployed after that.
/// Throws if the target is known to be inexact, unless it is about to be rebuilt.
Deployment settle(Server& server, const TableName& target, const TableNames& names, bool rebuilding);

/// Whether the target's journal lists Kafka tables that are stopped. settle() starts them.
bool has_stopped_consumers(Server& server, const Deployment& deployment, const TableName& target);

/// Makes plain runs on the target fail with this reason until it is rebuilt.
void mark_inexact(Server& server, const TableName& target, const std::string& why);

Retired retire(const Deployment& deployment, const Table& view);

}  // namespace flowstone::clickhouse::views
