#include "engine/clickhouse/views/deploy.h"

#include <algorithm>

#include "engine/clickhouse/query_log.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/views/rehearsal.h"
#include "manifest/views.h"

namespace flowstone::clickhouse::views {
namespace {

/// The view model that manages a deployed view, or is about to take over from it; null if there is none.
const Node* manager_of(Server& server, const Deployment& deployment, const Table& view) {
  if (const Node* node = server.node_at(view.name)) return is_view_model(*node) ? node : nullptr;
  for (const Node* node : server.view_models()) {
    if (migrated_view(deployment, view.view.target, name_of(*node), project_names(server)) == &view &&
        deployment.find(name_of(*node)) == nullptr)
      return node;
  }
  return nullptr;
}

/// A selected view's new query, ahead of its own turn. Nothing if it no longer writes to the target.
std::optional<View> new_view(Server& server, const Deployment& deployment, const Node& node, const TableName& target) {
  const Node* declared = declared_target(server.build.manifest(), node);
  if (declared != nullptr && name_of(*declared) != target) return std::nullopt;
  try {
    Model model = read_model(server, server.build.rendered(node), deployment);
    if (model.implicit || model.target != target) return std::nullopt;
    return std::move(model.views.front());
  } catch (Error& error) {
    error.cause = fmt::format("In {}: {}", node.describe(), error.cause);
    throw;
  }
}

}  // namespace

std::vector<const Table*> managed_views(Server& server, const Deployment& deployment, const TableName& target) {
  std::vector<const Table*> views = deployment.writers(target);
  std::erase_if(views, [&](const Table* view) { return manager_of(server, deployment, *view) == nullptr; });
  return views;
}

void add_contributors(Server& server, const Deployment& deployment, Change& change) {
  const std::optional<bool> repopulate = *server.build.config().view.repopulate;
  for (const Table* deployed : deployment.writers(change.target)) {
    if (std::ranges::count(change.retired, deployed->name, &Retired::name) > 0) continue;
    const Node* node = manager_of(server, deployment, *deployed);
    if (node == nullptr) {
      server.build.inform(
          fmt::format("The view {} is not of this project. It goes on writing to {}, but brings no history.",
                      deployed->name.display(), change.target.display()));
      continue;
    }
    const bool selected = server.is_selected(*node);
    const std::optional<View> view = selected ? new_view(server, deployment, *node, change.target) : view_of(*deployed);
    if (!view) {
      // It is about to be made again for another target. Without catchup, that must take over from it.
      if (server.is_fully_refreshed(*node) && catches_up(*node))
        change.retired.push_back(retire(deployment, *deployed));
      continue;
    }
    const bool history = contributes(repopulate, catches_up(*node), server.is_fully_refreshed(*node)) ||
                         (selected && !view->refresh.empty());
    if (!history && !selected) continue;
    Feed& feed = change.feeds.emplace_back(make_feed(server, *node, *view, history));
    feed.succeeds = true;
    feed.comment = deployed->comment;
    change.retired.push_back(retire(deployment, *deployed));
  }
  std::vector<View> views;
  for (const Feed& feed : change.feeds) views.push_back(feed.view);
  check_sharing(deployment, change.target, views, change.retired);
}

void check_update(Server& server, const Table& deployed, const View& view, std::string_view selection) {
  const Trigger old = trigger_of(view_of(deployed));
  const Trigger wanted = trigger_of(view);
  if (old != wanted) {
    const std::string_view difference =
        old == Trigger::kInsert      ? "is not refreshable, but the model has a \"refreshable\" config"
        : wanted == Trigger::kInsert ? "is refreshable, but the model has no \"refreshable\" config"
                                     : "differs from the model in APPEND";
    throw compilation_error("The materialized view {} {}. ClickHouse cannot change that in place.", view.name.display(),
                            difference)
        .hint(fmt::format("Run: flowstone run --full-refresh --select {}", selection));
  }
  make_feed(server, server.build.node, view, false);
}

void update(Server& server, const Table& deployed, const View& view) {
  if (Rehearsal* rehearsal = server.rehearsal) {
    const bool requeries = !server.was_rebuilt(deployed.view.target) && !has_query(server, deployed, view);
    if (requeries)
      rehearsal->steps.push_back(fmt::format("Give the view {} its new query, in place.", view.name.display()));
    if (!view.refresh.empty()) rehearsal->steps.push_back(fmt::format("Set the schedule of {}.", view.name.display()));
    rehearsal->requeries |= requeries && trigger_of(view) != Trigger::kReplacingRefresh;
    return;
  }
  if (!view.refresh.empty()) server.db.run(fmt::format("alter table {} modify {}", view.name.sql(), view.refresh));
  if (!has_query(server, deployed, view))
    server.db.run(fmt::format("alter table {} modify query\n{}", view.name.sql(), view.query));
}

bool has_query(Server& server, const Table& deployed, const View& view) {
  return server.db.inspector().is_same_query(server.db, view.query, deployed.query);
}

bool does_the_same(Server& server, const Table& deployed, const View& view) {
  return has_query(server, deployed, view) ||
         (view.written != view.query && has_query(server, deployed, {view.name, view.written}));
}

void adopt_from_log(Server& server, Deployment& deployment, const TableName& target) {
  const Node* owner = server.node_at(target);
  for (const Table* view : owner != nullptr ? possible_sections(deployment, target, {}, project_names(server))
                                            : std::vector<const Table*>{}) {
    // The latest statement that made a view of this name must have the comment that dbt gives the model's statements.
    const std::string question = fmt::format(
        "select toInt64(argMax(position(query, '\"app\": \"dbt\"') > 0 and position(query, {0}) > 0, "
        "event_time_microseconds)) from system.query_log where type = 'QueryFinish' and query_kind = 'Create' and "
        "has(databases, {1}) and positionCaseInsensitive(query, 'materialized view') > 0 and (has(tables, {2}) or "
        "has(views, {2}))",
        literal(fmt::format("\"{}\"", owner->unique_id)), literal(view->name.database), literal(view->name.display()));
    try {
      flush_query_log(server.db);
      if (server.number(question) == 0) continue;
    } catch (const Error& error) {
      if (!is_refusal(error)) throw;
      return;
    }
    deployment.records[{view->name, target}] = {view->name, target, true, "", "unchecked"};
  }
}

void record_fill(Server& server, const Deployment& deployment, const Change& change) {
  const std::string uuid = server.uuids(change.target);
  for (const Feed& feed : change.feeds) {
    const Record* known = deployment.record(feed.view.name, change.target);
    if (known == nullptr) continue;
    Record record = *known;
    record.filled = uuid;
    write_records(server.db, deployment, {record});
  }
}

void disown(Server& server, const Deployment& deployment, const TableName& target,
            const std::vector<Retired>& retired) {
  for (const Retired& view : retired) {
    if (deployment.record(view.name, target) != nullptr) write_records(server.db, deployment, {{view.name, target}});
  }
}

}  // namespace flowstone::clickhouse::views
