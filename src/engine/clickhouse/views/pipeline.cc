#include "engine/clickhouse/views/pipeline.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/cutover.h"
#include "engine/clickhouse/views/deploy.h"
#include "engine/clickhouse/views/hosts.h"
#include "engine/clickhouse/views/model.h"
#include "engine/clickhouse/views/prepare.h"
#include "engine/cluster.h"
#include "engine/column_changes.h"
#include "manifest/model_config.h"

namespace flowstone::clickhouse::views {
namespace {

bool drops_rows(const Table& table) {
  return contains(table.engine, "Replacing") || contains(table.engine, "Collapsing");
}
bool adds_up(const Table& table) { return contains(table.engine, "Summing") || contains(table.engine, "Aggregating"); }

/// Whether a view may give something else for a source's merged rows than it did for them as they were inserted.
bool sees_merges(const Table& source, const Table& target, std::string_view query) {
  if (drops_rows(source)) return !drops_rows(target);
  const auto has = [&](const char* word) { return has_words(query, {word}, std::numeric_limits<int>::max()); };
  return adds_up(source) && (!adds_up(target) || has("count") || has("countState"));
}

/// A table that materialized views write to, and all that the project says should be in it.
class Pipeline final : public ViewTarget {
 public:
  Pipeline(NodeBuild& build, const Node& model, Render render)
      : server_(build),
        model_(model),
        render_(std::move(render)),
        target_(read_model(server_, build.node, {}).target) {}

  std::string name() const override { return target_.sql(); }
  void on_each_copy(bool repairs, const std::function<void()>& work) override;
  State read() override;
  std::string excuse(const Store& store) const override;
  void await_inserts() override;
  std::string refusal() const override;
  void refill(const std::string& kept) override;

 private:
  struct ModelView {
    const Node* node;
    views::View view;  ///< With the model's query.
    TableNames sources;
  };

  /// Has this host's replicas of the target and its sources catch up.
  void sync();
  std::string obstacle() const;
  std::string history_excuse(const ModelView& writer, const Store& store) const;
  std::string refresh_excuse(const ModelView& writer) const;

  bool is_refreshed() const {
    return std::ranges::any_of(writers_, [](const ModelView& writer) { return !writer.view.refresh.empty(); });
  }
  bool has_replicated_shards() const {
    return is_on_cluster(server_) && server_.db.reach().cluster->hosts(server_.db).back().shard > 1;
  }

  mutable Server server_;  ///< Its questions fill caches.
  const Node& model_;
  const Render render_;
  const TableName target_;
  std::int64_t compared_at_ = 0;  ///< As in Change.
  Deployment deployment_;
  std::vector<ModelView> writers_;
  std::string own_rows_;  ///< The query of the target's `table` model, if it has one.
};

void Pipeline::on_each_copy(bool repairs, const std::function<void()>& work) {
  const auto on_shards = [&] {
    on_each_shard(server_, target_, [&](bool /*first*/) {
      if (repairs && !has_replicated_shards()) settle(server_, target_, {target_}, false);
      if (repairs && !server_.is_embedded()) compared_at_ = server_.milliseconds();
      work();
    });
  };
  repairs ? server_.with_target(target_, on_shards) : on_shards();
}

ViewTarget::State Pipeline::read() {
  if (has_replicated_shards()) return {.obstacle = "views cannot be verified on several shards that have replicas"};
  deployment_ = server_.read({target_});
  writers_.clear();
  State state{.table = server_.relation(target_), .owner = server_.node_at(target_), .host = server_.db.reach().host};
  for (const Node* node : server_.view_models()) {
    const Table* deployed = deployment_.find(name_of(*node));
    if (node != &model_ && node != state.owner && (deployed == nullptr || deployed->view.target != target_)) continue;
    const Model model = read_model(server_, node == &model_ ? server_.build.node : render_(*node), deployment_);
    if (model.target != target_) continue;
    for (const views::View& view : model.views) {
      writers_.push_back({node, view, view.refresh.empty() ? server_.sources(view.query) : TableNames{}});
      state.views.push_back({node, view.query});
      state.queries.push_back(view.query);
    }
  }
  state.is_refreshed = is_refreshed();
  own_rows_.clear();
  const bool is_first = !is_on_shard(server_) || state.host == server_.shards.front();
  if (state.owner != nullptr && state.owner->materialized() == "table" && !state.is_refreshed && is_first) {
    own_rows_ = server_.dialect.trim_query(render_(*state.owner).compiled.code);
    state.queries.insert(state.queries.begin(), own_rows_);
  }
  state.obstacle = obstacle();
  sync();
  return state;
}

std::string Pipeline::obstacle() const {
  const Table* table = deployment_.find(target_);
  if (table == nullptr || !table->is_table()) return fmt::format("the table {} does not exist yet", target_.display());
  if (!deployment_.work_of(target_).empty())
    return fmt::format("a change to the views of {} is under way or was cut off; a run finishes it", target_.display());
  for (const ModelView& writer : writers_) {
    const std::string name = writer.view.name.display();
    const Table* deployed = deployment_.find(writer.view.name);
    if (deployed == nullptr || deployed->view.target != target_)
      return fmt::format("the view {} has not been deployed to write to {}", name, target_.display());
    if (trigger_of(writer.view) == Trigger::kAppendingRefresh)
      return fmt::format("{} appends what its query gave at each refresh, which no query gives again", name);
    for (const TableName& source : writer.sources) {
      if (const Table* found = deployment_.find(source); found != nullptr && !found->keeps_history())
        return fmt::format("its source {} is a {} table, which keeps no rows", source.display(), found->engine);
    }
  }
  return "";
}

std::string Pipeline::excuse(const Store& store) const {
  for (const Table* view : deployment_.writers(target_)) {
    if (std::ranges::none_of(writers_, [&](const ModelView& writer) { return writer.view.name == view->name; }))
      return fmt::format("the view {}, which is not of this project, writes to the table too", view->name.display());
  }
  for (const ModelView& writer : writers_) {
    std::string why = writer.view.refresh.empty() ? history_excuse(writer, store) : refresh_excuse(writer);
    if (!why.empty()) return why;
  }
  if (!server_.is_embedded() && !is_refreshed() && !can_see_inserts(server_))
    return "this user may not read system.processes, which shows the inserts that are under way";
  return "";
}

std::string Pipeline::history_excuse(const ModelView& writer, const Store& store) const {
  const std::string name = writer.view.name.display();
  if (!catches_up(*writer.node))
    return fmt::format("{} has catchup=False, and it is not known which of the source's rows came before it", name);
  if (!store.merges && has_words(writer.view.query, {"group", "by"}, std::numeric_limits<int>::max()))
    return fmt::format("{} groups the rows of each insert apart, and the table's engine does not merge the groups",
                       name);
  const bool accepts_loss = *ModelConfig(*writer.node).view.accept_history_loss;
  for (const TableName& source : writer.sources) {
    const Table* table = deployment_.find(source);
    if (table == nullptr || accepts_loss) continue;
    if (has_words(table->definition, {"ttl"}, 0))
      return fmt::format("its source {} has a TTL, and may have lost rows that the view saw", source.display());
    if (sees_merges(*table, *deployment_.find(target_), writer.view.query))
      return fmt::format("its source {} is a {}, which merges the rows that the view saw", source.display(),
                         table->engine);
  }
  const std::optional<std::string> unseen =
      unseen_inserts(deployment_, writer.sources, is_on_shard(server_) || is_on_cluster(server_));
  return server_.is_embedded() ? "" : unseen.value_or("");
}

std::string Pipeline::refresh_excuse(const ModelView& writer) const {
  const TableName& name = writer.view.name;
  if (!has_query(server_, *deployment_.find(name), writer.view))
    return fmt::format("{} refreshes with an earlier query; a run deploys the model's", name.display());
  const auto faults = server_.db.lookup(
      fmt::format("select 1 from system.view_refreshes where database = {} and view = {} and (exception != '' or "
                  "status = 'Disabled')",
                  literal(name.database), literal(name.table)));
  return faults.empty() ? "" : fmt::format("{} is stopped, or its last refresh failed", name.display());
}

std::string Pipeline::refusal() const {
  for (const ModelView& writer : writers_) {
    if (has_query(server_, *deployment_.find(writer.view.name), writer.view)) continue;
    return fmt::format(
        "The view {} runs another query than its model has, and a repair deploys none. Deploy it with a run, or undo "
        "the edit.",
        writer.view.name.display());
  }
  return "";
}

void Pipeline::await_inserts() {
  if (!server_.is_embedded() && can_see_inserts(server_)) server_.await_inserts(deployment_.entrances({target_}));
  sync();
}

void Pipeline::sync() {
  for (const TableName& name : deployment_.upstream({target_})) {
    const Table* table = deployment_.find(name);
    if (table != nullptr && table->is_replicated()) server_.sync(name);
  }
}

void Pipeline::refill(const std::string& kept) {
  Change change{
      .target = target_, .rebuilds = true, .settings = ModelConfig(model_).query_settings, .compared_at = compared_at_};
  for (const ModelView& writer : writers_) {
    const Table& deployed = *deployment_.find(writer.view.name);
    Feed& feed = change.feeds.emplace_back(make_feed(server_, *writer.node, writer.view, true));
    feed.succeeds = true;
    feed.comment = deployed.comment;
    // A repair is exact or is refused, whatever risk the model takes when it is deployed.
    feed.window = false;
    change.retired.push_back(retire(deployment_, deployed));
  }
  const Columns stored = server_.describe("select * from " + target_.sql());
  apply(server_, deployment_, change, [&](const Relation& draft) {
    server_.db.run(fmt::format("create table {} as {}", draft.render(), target_.sql()));
    for (const std::string& query : {own_rows_, kept}) {
      if (query.empty()) continue;
      const Columns given = shared_with(server_.describe(query), stored, server_.dialect);
      server_.db.run(
          fmt::format("insert into {0} ({1}) settings max_partitions_per_insert_block = 0\nselect {1} from (\n{2}\n)",
                      draft.render(), column_list(given), query));
    }
  });
  record_fill(server_, deployment_, change);
}

}  // namespace

std::unique_ptr<ViewTarget> make_view_target(NodeBuild& build, const Node& model, ViewTarget::Render render) {
  return std::make_unique<Pipeline>(build, model, std::move(render));
}

}  // namespace flowstone::clickhouse::views
