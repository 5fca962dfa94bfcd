#include "engine/clickhouse/views/materialized_view.h"

#include <algorithm>
#include <iterator>

#include "base/hash.h"
#include "engine/clickhouse/table_layout.h"
#include "engine/clickhouse/views/columns.h"
#include "engine/clickhouse/views/deduplication.h"
#include "engine/clickhouse/views/deploy.h"
#include "engine/clickhouse/views/hosts.h"
#include "engine/clickhouse/views/joins.h"
#include "engine/clickhouse/views/readers.h"
#include "engine/clickhouse/views/refill.h"
#include "engine/clickhouse/views/widening.h"
#include "jinja/ops.h"
#include "manifest/invocation.h"
#include "manifest/model_config.h"
#include "manifest/target.h"
#include "manifest/views.h"
#include "sql/sections.h"

namespace flowstone::clickhouse::views {
namespace {

/// A hash of all that decides whether a plain run has anything to do for the view. Nothing if it is not deployed.
std::optional<std::string> digest(const Node& node, const Model& model, const View& view,
                                  const Deployment& deployment) {
  Strings parts = {node.compiled.code, view.refresh, jinja::to_string(node.config["on_schema_change"])};
  if (ModelConfig(node).enforces_contract) parts.push_back(jinja::repr(node.fields["columns"]));
  for (const char* key :
       {"engine", "order_by", "primary_key", "partition_by", "ttl", "settings", "indexes", "projections"}) {
    if (model.implicit && node.config[key].truthy()) parts.push_back(jinja::repr(node.config[key]));
  }
  if (const Value& columns = node.fields["columns"]; model.implicit && columns.is_dict()) {
    for (const auto& [name, column] : columns.as_dict()) {
      if (column["codec"].truthy()) parts.push_back(jinja::repr(column["codec"]));
    }
  }
  if (view.query != view.written) parts.push_back(view.query);
  if (deployment.find(view.name) == nullptr) return std::nullopt;
  for (const TableName& name : {view.name, model.target, deployment.source_of(view.name)}) {
    const Table* table = deployment.find(name);
    parts.push_back(table != nullptr ? table->definition : "");
  }
  return md5(join(parts, std::string_view("\0", 1)));
}

bool is_current(const Server& server, const Model& model, const Deployment& deployment) {
  const Node& node = server.build.node;
  const Table* target = deployment.find(model.target);
  if (target == nullptr || !deployment.work_of(model.target).empty() || !model.unknown_parents.empty()) return false;
  const TableNames sources = sources_after(deployment, {.target = model.target});
  if (!deduplication_for(server, deployment, model.target, *target, sources).empty()) return false;
  return std::ranges::all_of(model.views, [&](const View& view) {
    const Record* record = deployment.record(view.name, model.target);
    // Each refresh that replaces the rows gives the target another UUID.
    return record != nullptr && record->digest == digest(node, model, view, deployment) &&
           (has_uuid(record->filled, target->uuid) || trigger_of(view) == Trigger::kReplacingRefresh);
  });
}

void record(Server& server, const Model& model) {
  const Deployment deployment = server.read({model.target, name_of(server.build.node)});
  const Table* target = deployment.find(model.target);
  const std::string filled = is_on_cluster(server) || target == nullptr ? server.uuids(model.target) : target->uuid;
  // Without its digest, the next run comes here again, and repeats the warning.
  const bool is_laid_out = !model.implicit || target == nullptr || server.was_rebuilt(model.target) ||
                           check_layout(server.build, server.build.relation, target->definition);
  std::vector<Record> records;
  for (const View& view : model.views) {
    if (const auto agreed = digest(server.build.node, model, view, deployment); agreed && target != nullptr)
      records.push_back({view.name, model.target, model.implicit, filled, is_laid_out ? *agreed : "unchecked"});
  }
  write_records(server.db, deployment, records);
}

void run_header(Server& server) {
  if (server.rehearsal != nullptr) return;  // It has run, for the query to be bound.
  if (const std::string& header = server.build.config().sql_header; !header.empty()) server.db.run(header);
}

/// Whether the model changes only the queries of the views that write to its target.
bool keeps_views(const Server& server, const Deployment& deployment, const Model& model) {
  const auto is_deployed = [&](const View& view) { return deployment.find(view.name) != nullptr; };
  const auto is_own = [&](const Table* view) { return model_of(server, deployment, *view) == &server.build.node; };
  return std::ranges::all_of(model.views, is_deployed) &&
         std::ranges::count_if(deployment.writers(model.target), is_own) == std::ssize(model.views);
}

void deploy(Server& server, const Model& planned) {
  const Node& node = server.build.node;
  run_header(server);
  Deployment deployment =
      settle(server, planned.target, {planned.target, name_of(node)}, planned.implicit && server.full_refresh());
  const auto is_other = [&](const Table* view) {
    return std::ranges::count(planned.views, view->name, &View::name) == 0;
  };
  if (std::ranges::any_of(deployment.writers(planned.target), is_other))
    adopt_from_log(server, deployment, planned.target);
  // Again, for the views that `depends_on` names may be new.
  const Model model = read_model(server, node, deployment);
  const bool empty = server.build.invocation().empty;
  if (!model.unknown_parents.empty() && !empty) {
    throw compilation_error(
        "No existing MV found matching MV: {}. The view would wait for ever for it to be refreshed.",
        model.unknown_parents.front())
        .hint(
            "In `depends_on`, name a refreshable model or view. If it is made later, set \"depends_on_validation\": "
            "false.");
  }
  if (model.views.front().refresh.empty() && server.build.config().query_settings["session_timezone"].truthy()) {
    server.build.warn(fmt::format(
        "ClickHouse gives a live view the time zone of each insert, so the `session_timezone` of {} is not used, for "
        "its history either. Name the zone in the query, as in toDate(at, 'Asia/Tokyo').",
        node.describe()));
  }
  // The run has just given the target what the old queries make of a rewritten table. It must get what the new ones
  // make of it.
  const Table* target = deployment.find(model.target);
  if (target != nullptr && server.refill_state(model.target) == RefillState::kDone &&
      keeps_views(server, deployment, model))
    schedule_refill(server, *target);
  (model.implicit ? deploy_implicit : deploy_explicit)(server, deployment, model);
  if (empty || server.rehearsal != nullptr) return;
  drop_joined_copies(server, deployment, model.target);
  if (target != nullptr) follow_sources(server, model.target);
  match_deduplication(server, server.read({model.target}), {.target = model.target}, model.target);
  record(server, model);
}

/// Each shard is judged by what it has, so that a run goes on where another stopped.
void deploy_on_cluster(Server& server, const Model& model) {
  const Node& node = server.build.node;
  const auto work = [&](bool /*first*/) {
    if (server.full_refresh() || !is_current(server, model, server.read({model.target, name_of(node)})))
      deploy(server, model);
  };
  // The sources of views that are deployed are known without parsing.
  TableNames sources;
  const std::shared_ptr<const Deployment> known = server.known();
  for (const View& view : model.views) {
    if (view.refresh.empty() && (server.full_refresh() || known->find(view.name) == nullptr))
      std::ranges::copy(server.sources(view.query), std::back_inserter(sources));
  }
  (model.implicit ? build_on_each_shard : on_each_shard)(server, model.target, work, sources);
}

bool has_views(Server& server, const TableName& name) {
  const std::shared_ptr<const Deployment> known = server.known();
  return !known->writers(name).empty() || !known->work_of(name).empty();
}

/// The models of the project that name the node as their target.
std::vector<const Node*> declared_views(Server& server) {
  std::vector<const Node*> models = server.view_models();
  std::erase_if(
      models, [&](const Node* node) { return declared_target(server.build.manifest(), *node) != &server.build.node; });
  return models;
}

/// The model's own rows go to the first shard alone.
void create_target(NodeBuild& build, const Relation& table, bool first) {
  if (first) {
    build.create_table(table, build.query());
  } else {
    build.db.run(build.macro_sql("create_empty_table", {build.value_of(table), build.query()}));
  }
}

std::optional<Response> deploy_table(Server& server, bool first) {
  NodeBuild& build = server.build;
  const TableName name = name_of(build.node);
  const bool full_refresh = server.full_refresh() && !server.build.invocation().empty;
  Deployment deployment = settle(server, name, {name}, full_refresh);
  adopt_from_log(server, deployment, name);
  // A rebuild of all shards at once would empty those that do have views.
  if (deployment.writers(name).empty() && deployment.work_of(name).empty() && !is_on_shard(server)) return std::nullopt;
  const std::vector<const Table*> managed = managed_views(server, deployment, name);
  const std::vector<const Node*> declared = declared_views(server);

  // The views of the model that this table used to be.
  Change change{.target = name, .settings = build.config().query_settings};
  for (const Table* view : implicit_views(deployment, name, {}, project_names(server))) {
    if (std::ranges::count(managed, view) == 0) change.retired.push_back(retire(deployment, *view));
  }
  const std::vector<Retired> orphans = change.retired;
  const Table* table = deployment.find(name);
  // A view that dbt deployed for the table's earlier model may have no record.
  const bool is_target =
      !managed.empty() ||
      (!declared.empty() &&
       (!orphans.empty() || !possible_sections(deployment, name, {}, project_names(server)).empty()));

  if (is_target && !full_refresh && table != nullptr && table->is_table()) {
    if (build.config().view.on_schema_change.is(std::nullopt)) {
      build.inform(
          fmt::format("Table {} is used as a target by a dbt-managed materialized view. Defaulting mv_on_schema_change "
                      "to \"fail\" to prevent data loss.",
                      name.table));
    }
    run_header(server);
    conform_table(server, "mv_on_schema_change", [] {});
    check_layout(build, build.relation, table->definition);
    // Until its own turn, a new model may yet take over from one of them.
    const auto is_placed = [&](const Node* node) {
      return deployment.find(name_of(*node)) != nullptr ||
             migrated_view(deployment, name, name_of(*node), project_names(server)) != nullptr;
    };
    if (!orphans.empty() && std::ranges::all_of(declared, is_placed)) {
      apply(server, deployment, change);
      disown(server, deployment, name, orphans);
    }
    return Response{"OK"};
  }
  change.rebuilds = true;
  add_contributors(server, deployment, change);
  apply(server, deployment, change, [&](const Relation& draft) {
    create_target(build, draft, first);
    keep_widened(server, change, draft);
  });
  server.note_rebuilt(name);
  disown(server, deployment, name, orphans);
  return Response{"OK"};
}

void drop_views(Server& server) {
  const TableName name = name_of(server.build.node);
  Deployment deployment = settle(server, name, {name}, true);
  adopt_from_log(server, deployment, name);
  const std::vector<const Table*> own = implicit_views(deployment, name, {}, project_names(server));
  Change change{.target = name};
  for (const Table* view : deployment.writers(name)) {
    if (std::ranges::count(own, view) == 0) {
      throw runtime_error(
          "{} cannot become a view: {} writes to it, so every insert into that view's source would fail.",
          name.display(), view->name.display())
          .hint("Drop that view first, or keep this model a table.");
    }
    change.retired.push_back(retire(deployment, *view));
  }
  run_header(server);
  server.describe(server.build.query());  // A mistake in the new query must leave the old views at work.
  apply(server, deployment, change);
  disown(server, deployment, name, change.retired);
}

/// Nothing if no view writes to the node's table, which is then a table like any other.
std::optional<Response> build_target(Server& server, const TableName& name) {
  std::optional<Response> response;
  // What is known may be older than our claim, and another run may have made the project's views since.
  if (server.db.reach().sharded.empty() && is_target(server.build)) {
    server.with_target(
        name, [&] { build_on_each_shard(server, name, [&](bool first) { response = deploy_table(server, first); }); });
  }
  return response;
}

}  // namespace

Response build_materialized_view(NodeBuild& build) {
  Server server(build);
  return build.run(target_comment(build.node.compiled.body) ? "materialized_view" : "table", [&] {
    if (!build.config().pre_hooks.empty()) server.forget();
    const std::shared_ptr<const Deployment> known = server.known();
    const Model model = read_model(server, build.node, *known);
    if (is_on_cluster(server))
      server.with_target(model.target, [&] { deploy_on_cluster(server, model); });
    else if (build.full_refresh() || !is_current(server, model, *known))
      server.with_target(model.target,
                         [&] { on_each_shard(server, model.target, [&](bool /*first*/) { deploy(server, model); }); });
    return Response{"OK"};
  });
}

bool rehearse_node(Server& server) {
  NodeBuild& build = server.build;
  const TableName name = name_of(build.node);
  if (is_view_model(build.node)) {
    const std::shared_ptr<const Deployment> known = server.known();
    const Model model = read_model(server, build.node, *known);
    if (build.full_refresh() || !is_current(server, model, *known)) deploy(server, model);
    return true;
  }
  const std::string_view kind = build.node.materialized();
  if (kind == "table" && build.db.reach().sharded.empty() && is_target(build) && deploy_table(server, true))
    return true;
  if (kind == "view" && build.db.type_of(build.relation) == "table" && has_views(server, name)) drop_views(server);
  if (kind == "table") server.note_rebuilt(name);
  return false;
}

bool is_target(NodeBuild& build) {
  Server server(build);
  return !declared_views(server).empty() || has_views(server, name_of(build.node));
}

Response rebuild(NodeBuild& build, std::string_view materialization, const std::function<Response()>& plain) {
  Server server(build);
  const TableName name = name_of(build.node);
  if (materialization == "table") {
    if (std::optional<Response> response = build_target(server, name)) return *response;
  } else if (materialization == "view" && build.db.type_of(build.relation) == "table" && has_views(server, name)) {
    server.with_target(name, [&] { on_each_shard(server, name, [&](bool /*first*/) { drop_views(server); }); });
  }
  Response response = plain();
  server.note_rebuilt(name);
  server.forget_if_read(name);
  return response;
}

}  // namespace flowstone::clickhouse::views
