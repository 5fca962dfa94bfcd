#include "verify/pipeline.h"

#include <algorithm>
#include <limits>

#include "compile/compile.h"
#include "manifest/views.h"
#include "materialize/materialized_view/deploy.h"
#include "materialize/materialized_view/fill.h"
#include "materialize/materialized_view/hosts.h"
#include "verify/repair_rules.h"

namespace flowstone::verify {

using views::Table;
using views::TableName;

namespace {

bool drops_rows(const Table& table) {
  return contains(table.engine, "Replacing") || contains(table.engine, "Collapsing");
}
bool adds_up(const Table& table) { return contains(table.engine, "Summing") || contains(table.engine, "Aggregating"); }

/// Whether a view may give something else for a source's merged rows than it did for them as they were inserted.
bool sees_merges(const Table& source, const Table& target, std::string_view query) {
  if (drops_rows(source)) return !drops_rows(target);
  const auto has = [&](const char* word) { return views::has_words(query, {word}, std::numeric_limits<int>::max()); };
  return adds_up(source) && (!adds_up(target) || has("count") || has("countState"));
}

}  // namespace

Pipeline::Pipeline(VerifiedModel& verified, views::Server& server)
    : server(server),
      target(views::read_model(server, verified.build.node, {}).target),
      deployment(server.read({target})) {
  const Node* owner = server.node_at(target);
  for (const Node* node : server.view_models()) {
    const Table* deployed = deployment.find(views::name_of(*node));
    const bool writes =
        node == &verified.model || node == owner || (deployed != nullptr && deployed->view.target == target);
    if (!writes) continue;
    Node copy = node == &verified.model ? verified.build.node : fully_refreshed(server.db, *node);
    if (node != &verified.model) render_node(server.db, copy);
    const views::Model model = views::read_model(server, copy, deployment);
    for (const views::View& view : model.target == target ? model.views : std::vector<views::View>{}) {
      writers.push_back({node, view,
                         view.refresh.empty() ? views::find_sources(view.query, server.default_database()).tables
                                              : views::TableNames{}});
    }
  }
  const bool is_first = !views::is_on_shard(server) || server.db.reach().host == server.shards.front();
  if (owner != nullptr && owner->materialized() == "table" && !is_refreshed() && is_first)
    own_rows = verified.render(fully_refreshed(server.db, *owner));
}

std::string Pipeline::obstacle() const {
  const Table* table = deployment.find(target);
  if (table == nullptr || !table->is_table()) return fmt::format("the table {} does not exist yet", target.display());
  if (!deployment.work_of(target).empty())
    return fmt::format("a change to the views of {} is under way or was cut off; a run finishes it", target.display());
  for (const Writer& writer : writers) {
    const std::string name = writer.view.name.display();
    const Table* deployed = deployment.find(writer.view.name);
    if (deployed == nullptr || deployed->view.target != target)
      return fmt::format("the view {} has not been deployed to write to {}", name, target.display());
    if (views::trigger_of(writer.view) == views::Trigger::kAppendingRefresh)
      return fmt::format("{} appends what its query gave at each refresh, which no query gives again", name);
    for (const TableName& source : writer.sources) {
      if (const Table* found = deployment.find(source); found != nullptr && !found->keeps_history())
        return fmt::format("its source {} is a {} table, which keeps no rows", source.display(), found->engine);
    }
  }
  return "";
}

std::string Pipeline::excuse(const Store& store) const {
  for (const Table* view : deployment.writers(target)) {
    if (std::ranges::none_of(writers, [&](const Writer& writer) { return writer.view.name == view->name; }))
      return fmt::format("the view {}, which is not of this project, writes to the table too", view->name.display());
  }
  for (const Writer& writer : writers) {
    std::string why = writer.view.refresh.empty() ? history_excuse(writer, store) : refresh_excuse(writer);
    if (!why.empty()) return why;
  }
  if (!server.is_embedded() && !is_refreshed() && !views::can_see_inserts(server))
    return "this user may not read system.processes, which shows the inserts that are under way";
  return "";
}

std::string Pipeline::history_excuse(const Writer& writer, const Store& store) const {
  const std::string name = writer.view.name.display();
  if (!views::catches_up(*writer.node))
    return fmt::format("{} has catchup=False, and it is not known which of the source's rows came before it", name);
  if (!store.merges && views::has_words(writer.view.query, {"group", "by"}, std::numeric_limits<int>::max()))
    return fmt::format("{} groups the rows of each insert apart, and the table's engine does not merge the groups",
                       name);
  const bool accepts_loss = views::read_flag(*writer.node, "accept_history_loss").value_or(false);
  for (const TableName& source : writer.sources) {
    const Table* table = deployment.find(source);
    if (table == nullptr || accepts_loss) continue;
    if (views::has_words(table->definition, {"ttl"}, 0))
      return fmt::format("its source {} has a TTL, and may have lost rows that the view saw", source.display());
    if (sees_merges(*table, *deployment.find(target), writer.view.query))
      return fmt::format("its source {} is a {}, which merges the rows that the view saw", source.display(),
                         table->engine);
  }
  const std::optional<std::string> unseen =
      views::unseen_inserts(deployment, writer.sources, views::is_on_shard(server));
  return server.is_embedded() ? "" : unseen.value_or("");
}

std::string Pipeline::refresh_excuse(const Writer& writer) const {
  const TableName& name = writer.view.name;
  if (!views::has_query(server, *deployment.find(name), writer.view))
    return fmt::format("{} refreshes with an earlier query; a run deploys the model's", name.display());
  const auto faults = server.db.lookup(
      fmt::format("select 1 from system.view_refreshes where database = {} and view = {} and (exception != '' or "
                  "status = 'Disabled')",
                  server.dialect.literal(name.database), server.dialect.literal(name.table)));
  return faults.empty() ? "" : fmt::format("{} is stopped, or its last refresh failed", name.display());
}

std::string Pipeline::refusal() const {
  std::vector<const Node*> models = {server.node_at(target)};
  for (const Writer& writer : writers) {
    models.push_back(writer.node);
    if (views::has_query(server, *deployment.find(writer.view.name), writer.view)) continue;
    return fmt::format(
        "The view {} runs another query than its model has, and a repair deploys none. Deploy it with a run, or undo "
        "the edit.",
        writer.view.name.display());
  }
  for (const Node* model : models) {
    if (model != nullptr && forbids_full_refresh(*model)) {
      return fmt::format("It would fill the table again, which `full_refresh: false` on the model {} forbids.",
                         model->name);
    }
  }
  return "";
}

bool Pipeline::is_refreshed() const {
  return std::ranges::any_of(writers, [](const Writer& writer) { return !writer.view.refresh.empty(); });
}

Strings Pipeline::queries() const {
  Strings found;
  if (!own_rows.empty()) found.push_back(own_rows);
  for (const Writer& writer : writers) found.push_back(writer.view.query);
  return found;
}

Strings Pipeline::entrances() const {
  return server.is_embedded() || !views::can_see_inserts(server) ? Strings{} : deployment.entrances({target});
}

}  // namespace flowstone::verify
