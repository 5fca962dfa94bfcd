#include "engine/clickhouse/views/model.h"

#include <algorithm>

#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/views/rehearsal.h"
#include "engine/clickhouse/views/sources.h"
#include "jinja/ops.h"
#include "manifest/target.h"
#include "manifest/views.h"
#include "sql/sections.h"

namespace flowstone::clickhouse::views {
namespace {

/// The refreshable views that an entry of `depends_on` means, as SQL.
Strings resolve_parent(Server& server, const Node& node, const Deployment& deployment, const std::string& entry) {
  const Node* model = refresh_parent(server.build.manifest(), node, entry);
  const TableName written = parse_name(entry, node.schema).value_or(TableName{});
  const Table* named = deployment.find(written);
  const bool means_model = model != nullptr && (named == nullptr || !named->is_view());
  const TableName name = means_model ? name_of(*model) : written;
  std::vector<const Table*> views = means_model ? deployment.writers(name) : std::vector<const Table*>{};
  views.push_back(deployment.find(name));
  Strings found;
  for (const Table* view : views) {
    if (view != nullptr && !view->view.refresh.empty()) found.push_back(view->name.sql());
  }
  return found;
}

std::string refresh_clause(Server& server, const Node& node, const Deployment& deployment, Strings& unknown) {
  const Value& config = node.config["refreshable"];
  if (config.is_nothing() || (config.is_bool() && !config.as_bool())) return "";
  if (!config.is_dict() || !config["interval"].truthy()) {
    throw compilation_error("`refreshable` must be a dictionary with an 'interval', but is {}.", jinja::repr(config))
        .hint(R"(For example: refreshable={"interval": "EVERY 5 MINUTE"}.)");
  }
  const Strings keys = {"interval", "randomize", "append", "depends_on", "depends_on_validation"};
  for (const auto& entry : config.as_dict()) {
    const std::string key = jinja::to_string(entry.key);
    if (std::ranges::count(keys, key) == 0)
      throw compilation_error("`refreshable` has the key '{}', but takes only: {}.", key, join(keys, ", "))
          .hint(suggest(key, keys));
  }
  std::string clause = "refresh " + jinja::to_string(config["interval"]);
  if (config["randomize"].truthy()) clause += " randomize for " + jinja::to_string(config["randomize"]);
  Strings parents;
  for (const std::string& entry : text_list(config["depends_on"], "depends_on")) {
    const Strings found = resolve_parent(server, node, deployment, entry);
    parents.insert(parents.end(), found.begin(), found.end());
    if (!found.empty()) continue;
    const std::optional<TableName> name = parse_name(entry, node.schema);
    parents.push_back(name ? name->sql() : entry);
    if (config["depends_on_validation"].is_nothing() || config["depends_on_validation"].truthy())
      unknown.push_back(entry);
  }
  if (!parents.empty()) clause += " depends on " + join(parents, ", ");
  return config["append"].truthy() ? clause + " append" : clause;
}

/// Tries it on tables of its own: a server that feeds a view from every branch lists the view under each table.
bool feeds_every_branch(Server& server, const TableName& view) {
  if (server.rehearsal != nullptr) {
    add_missing(server.rehearsal->steps,
                {fmt::format("Stop unless the server feeds {} from each branch of its union.", view.display())});
    return true;
  }
  const TableName first = work_name(view, "clone1");
  const TableName second = work_name(view, "clone2");
  const TableName target = work_name(view, "slot");
  const TableName probe = work_name(view, "tap");
  for (const TableName& table : {first, second, target})
    server.db.run(fmt::format("create table if not exists {} (a UInt8) engine = Null", table.sql()));
  bool feeds = false;
  try {
    server.db.run(
        fmt::format("create materialized view if not exists {} to {} as select a from {} union all select a from {}",
                    probe.sql(), target.sql(), first.sql(), second.sql()));
    feeds = !server.table(second).value_or(Table{}).readers.empty();
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
  }
  for (const TableName& table : {probe, first, second, target}) server.db.run("drop table if exists " + table.sql());
  return feeds;
}

TableNames checked_sources(Server& server, const View& view) {
  server.describe(view.query);
  const sql::Tree tree = server.db.inspector().parse(server.db, view.query);
  TableNames sources = find_sources(tree.query, server.default_database());
  if ((!tree.query.branches.empty() || sources.size() > 1) && !feeds_every_branch(server, view.name)) {
    throw compilation_error(
        "The query of {} is a union, and ClickHouse would feed the view from its first branch alone.",
        view.name.display())
        .hint(
            "Put each branch between markers of its own, such as --web:begin and --web:end. With an explicit target, "
            "make each a model.");
  }
  for (const TableName& name : sources) {
    const std::optional<Table> source = name.table.empty() ? std::nullopt : server.table(name);
    if (source && source->is_table() && source->engine != "Merge") continue;
    throw compilation_error("The view {} would never fire: {}.", view.name.display(),
                            source
                                ? fmt::format("its source {} is a {}, into which no rows are inserted", name.display(),
                                              source->engine == "View" ? "plain view" : source->engine)
                                : "its query selects from no table")
        .hint(
            "Select from the table that gets the inserts (an ephemeral model may stand between), or make the view "
            "`refreshable`.");
  }
  return sources;
}

/// The settings that give a query another meaning, as the profile and the model's own `set` statements leave them. The
/// run's connection has those, and the writers' have not.
Value session_meanings(const Server& server, const Node& node) {
  static const Strings kMeanings = {"aggregate_functions_null_for_empty",
                                    "cast_keep_nullable",
                                    "count_distinct_implementation",
                                    "enable_extended_results_for_datetime_functions",
                                    "group_by_use_nulls",
                                    "join_default_strictness",
                                    "join_use_nulls",
                                    "prefer_column_name_to_alias",
                                    "transform_null_in"};
  Value settings = Value::dict();
  const Value& profile = server.build.target().settings["custom_settings"];
  for (const std::string& name : kMeanings) {
    if (!profile[name].is_nothing()) settings.as_dict().set(name, profile[name]);
  }
  const ModelConfig config(node);
  Strings scripts = config.pre_hooks;
  scripts.push_back(config.sql_header);
  const std::string script = join(scripts, "\n;");
  for (const std::string_view statement : split_statements(script, SqlSyntax::kBackslashes)) {
    const std::vector<SqlToken> tokens = tokenize_sql(statement, SqlSyntax::kBackslashes);
    for (std::size_t i = 1; tokens.front().is_word("set") && i + 2 < tokens.size(); ++i) {
      if (std::ranges::count(kMeanings, tokens[i].text) > 0 && tokens[i + 2].kind != SqlToken::Kind::kSymbol)
        settings.as_dict().set(tokens[i].text, std::string(tokens[i + 2].text));
    }
  }
  return settings;
}

}  // namespace

TableNames Model::names() const {
  TableNames found;
  for (const View& view : views) found.push_back(view.name);
  return found;
}

Model read_model(Server& server, const Node& node, const Deployment& deployment) {
  Model model{.target = name_of(node)};
  const std::string refresh = refresh_clause(server, node, deployment, model.unknown_parents);
  const auto add = [&](const TableName& name, const std::string& body) {
    const std::string code = prepend_ctes(body, node.compiled.ctes, SqlSyntax::kBackslashes);
    const std::string query(trim(server.dialect.trim_query(code)));
    model.views.push_back({name, under_settings(query, view_settings(server, node)), refresh, query});
    if (model.views.back().query.empty())
      throw compilation_error("The query of {} is empty once it is rendered.", name.display())
          .hint("Write a `select` there.");
  };
  if (const std::optional<std::string> written = target_comment(node.compiled.body)) {
    const std::optional<TableName> target = parse_name(*written, node.schema);
    if (!target || *target == name_of(node)) {
      throw compilation_error("The target of a materialized view must be the name of another table, but is: {}",
                              *written)
          .hint("Write {{ materialization_target_table(ref('the_table')) }}.");
    }
    model.target = *target;
    add(name_of(node), node.compiled.body);
    return model;
  }
  model.implicit = true;
  for (const Section& section : split_sections(node.compiled.body))
    add(model.target.sibling(model.target.table + "_" + section.name), section.sql);
  return model;
}

std::string view_settings(const Server& server, const Node& node) {
  const Value& own = node.config["query_settings"];
  if (own.truthy() && !own.is_dict())
    throw compilation_error("`query_settings` must be a dictionary of names and values, but is {}.", jinja::repr(own));
  const Value settings = session_meanings(server, node);
  if (own.is_dict()) settings.as_dict().update(own.as_dict());
  return assignments_of(settings);
}

bool catches_up(const Node& node) { return *ModelConfig(node).view.catchup; }

Feed make_feed(Server& server, const Node& node, const View& view, bool history) {
  // The node being built is the view's own, or the target's. The configs of either count.
  const ModelConfig::View own = ModelConfig(node).view;
  const ModelConfig::View& built = server.build.config().view;
  const ModelConfig::View& bounded = own.cutover_column->empty() ? built : own;
  return {.view = view,
          .sources = view.refresh.empty() ? checked_sources(server, view) : TableNames{},
          .history = history,
          .window = *own.cutover_window || *built.cutover_window,
          .boundary =
              bounded.cutover_column->empty() ? Boundary{} : Boundary{*bounded.cutover_column, *bounded.cutover_lag},
          .accepts_loss = *own.accept_history_loss || *built.accept_history_loss};
}

IsModel project_names(const Server& server) {
  return [&server](const TableName& name) { return server.node_at(name) != nullptr; };
}

}  // namespace flowstone::clickhouse::views
