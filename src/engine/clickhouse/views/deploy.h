#pragma once

#include "engine/clickhouse/views/cutover.h"
#include "engine/clickhouse/views/model.h"

// Bringing what is deployed in line with one node. Call these inside Server::with_target, after settle().
namespace flowstone::clickhouse::views {

void deploy_implicit(Server& server, const Deployment& deployment, const Model& model);
void deploy_explicit(Server& server, const Deployment& deployment, const Model& model);

/// The views that write to the target, and that a model of the project manages or is about to take over from.
std::vector<const Table*> managed_views(Server& server, const Deployment& deployment, const TableName& target);

/// Adds to a change that rebuilds its target the project's models that write to that table, and names the other views
/// in the log. Views that the change already retires are left to it.
void add_contributors(Server& server, const Deployment& deployment, Change& change);

/// Throws if update() could not turn the deployed view into `view`. `selection` is what a full refresh must select.
void check_update(Server& server, const Table& deployed, const View& view, std::string_view selection);
/// Changes the query and the schedule in place.
void update(Server& server, const Table& deployed, const View& view);

/// Whether the deployed view has this query, apart from its layout.
bool has_query(Server& server, const Table& deployed, const View& view);
/// Whether the deployed view has this query, or the one that dbt deploys, which lacks the settings of the configs.
bool does_the_same(Server& server, const Table& deployed, const View& view);

/// Adds records for the views named `<target>_...` that the server's log shows dbt to have made for the target's model.
/// Nothing else tells them from views that someone made by hand.
void adopt_from_log(Server& server, Deployment& deployment, const TableName& target);

/// After a change that filled the target again: a later run goes by the records to tell that it has the views' history.
void record_fill(Server& server, const Deployment& deployment, const Change& change);

/// Records that the views are no longer managed by the project.
void disown(Server& server, const Deployment& deployment, const TableName& target, const std::vector<Retired>& retired);

}  // namespace flowstone::clickhouse::views
