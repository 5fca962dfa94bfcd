#include "materialize/materialized_view/deploy.h"

#include <algorithm>

#include "engine/query_log.h"
#include "engine/server_codes.h"
#include "manifest/views.h"
#include "materialize/compile.h"

namespace flowstone::views {
namespace {

/// The view model that manages a deployed view, or is about to take over from it; null if there is none.
const Node* manager_of(Site& site, const Deployment& deployment, const Table& view) {
  if (const Node* node = site.node_at(view.name)) return is_view_model(*node) ? node : nullptr;
  for (const Node* node : site.view_models()) {
    if (migrated_view(deployment, view.view.target, name_of(*node), project_names(site)) == &view &&
        deployment.find(name_of(*node)) == nullptr)
      return node;
  }
  return nullptr;
}

/// A selected view's new query, ahead of its own turn. Nothing if it no longer writes to the target.
std::optional<View> new_view(Site& site, const Deployment& deployment, const Node& node, const TableName& target) {
  const Node* declared = declared_target(site.db.runtime().manifest, node);
  if (declared != nullptr && name_of(*declared) != target) return std::nullopt;
  try {
    const Session::TemplateScope scope(&site.db);
    Node copy = node;
    render_node(site.db, copy);
    Model model = read_model(site, copy, deployment);
    if (model.implicit || model.target != target) return std::nullopt;
    return std::move(model.views.front());
  } catch (Error& error) {
    error.cause = fmt::format("In {}: {}", node.describe(), error.cause);
    throw;
  }
}

}  // namespace

std::vector<const Table*> managed_views(Site& site, const Deployment& deployment, const TableName& target) {
  std::vector<const Table*> views = deployment.writers(target);
  std::erase_if(views, [&](const Table* view) { return manager_of(site, deployment, *view) == nullptr; });
  return views;
}

void add_contributors(Site& site, const Deployment& deployment, Change& change) {
  const std::optional<bool> repopulate = read_flag(site.build.node, "repopulate_from_mvs_on_full_refresh");
  for (const Table* deployed : deployment.writers(change.target)) {
    if (std::ranges::count(change.retired, deployed->name, &Retired::name) > 0) continue;
    const Node* node = manager_of(site, deployment, *deployed);
    if (node == nullptr) {
      site.build.inform(
          fmt::format("The view {} is not of this project. It goes on writing to {}, but brings no history.",
                      deployed->name.display(), change.target.display()));
      continue;
    }
    const bool selected = site.is_selected(*node);
    const std::optional<View> view = selected ? new_view(site, deployment, *node, change.target) : view_of(*deployed);
    if (!view) {
      // It is about to be made again for another target. Without catchup, that must take over from it.
      if (site.is_fully_refreshed(*node) && catches_up(*node)) change.retired.push_back(retire(deployment, *deployed));
      continue;
    }
    const bool history = contributes(repopulate, catches_up(*node), site.is_fully_refreshed(*node)) ||
                         (selected && !view->refresh.empty());
    if (!history && !selected) continue;
    Feed& feed = change.feeds.emplace_back(make_feed(site, *node, *view, history));
    feed.succeeds = true;
    feed.comment = deployed->comment;
    change.retired.push_back(retire(deployment, *deployed));
  }
  std::vector<View> views;
  for (const Feed& feed : change.feeds) views.push_back(feed.view);
  check_sharing(deployment, change.target, views, change.retired);
}

void check_update(Site& site, const Table& deployed, const View& view, std::string_view selection) {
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
  make_feed(site, site.build.node, view, false);
}

void update(Site& site, const Table& deployed, const View& view) {
  if (!view.refresh.empty()) site.db.run(fmt::format("alter table {} modify {}", view.name.sql(), view.refresh));
  if (!has_query(site, deployed, view))
    site.db.run(fmt::format("alter table {} modify query\n{}", view.name.sql(), view.query));
}

bool has_query(Site& site, const Table& deployed, const View& view) {
  return site.number(fmt::format("select ifNull(formatQuerySingleLineOrNull({}) = formatQuerySingleLineOrNull({}), 0)",
                                 site.dialect.literal(view.query), site.dialect.literal(deployed.query))) != 0;
}

bool does_the_same(Site& site, const Table& deployed, const View& view) {
  return has_query(site, deployed, view) ||
         (view.written != view.query && has_query(site, deployed, {view.name, view.written}));
}

void adopt_from_log(Site& site, Deployment& deployment, const TableName& target) {
  const Node* owner = site.node_at(target);
  for (const Table* view : owner != nullptr ? possible_sections(deployment, target, {}, project_names(site))
                                            : std::vector<const Table*>{}) {
    const auto text = [&](std::string_view value) { return site.dialect.literal(value); };
    // The latest statement that made a view of this name must have the comment that dbt gives the model's statements.
    const std::string question = fmt::format(
        "select toInt64(argMax(position(query, '\"app\": \"dbt\"') > 0 and position(query, {0}) > 0, "
        "event_time_microseconds)) from system.query_log where type = 'QueryFinish' and query_kind = 'Create' and "
        "has(databases, {1}) and positionCaseInsensitive(query, 'materialized view') > 0 and (has(tables, {2}) or "
        "has(views, {2}))",
        text(fmt::format("\"{}\"", owner->unique_id)), text(view->name.database), text(view->name.display()));
    try {
      flush_query_log(site.db);
      if (site.number(question) == 0) continue;
    } catch (const Error& error) {
      if (!is_refusal(error)) throw;
      return;
    }
    deployment.records[{view->name, target}] = {view->name, target, true, "", "unchecked"};
  }
}

void disown(Site& site, const Deployment& deployment, const TableName& target, const std::vector<Retired>& retired) {
  for (const Retired& view : retired) {
    if (deployment.record(view.name, target) != nullptr)
      write_records(site.db, site.dialect, deployment, {{view.name, target}});
  }
}

}  // namespace flowstone::views
