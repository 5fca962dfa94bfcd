#include "engine/clickhouse/views/upkeep.h"

#include <algorithm>
#include <exception>
#include <memory>

#include "engine/clickhouse/views/joins.h"
#include "engine/clickhouse/views/readers.h"
#include "engine/clickhouse/views/refill.h"
#include "engine/clickhouse/views/widening.h"
#include "engine/cluster.h"
#include "engine/unique_key.h"
#include "manifest/invocation.h"
#include "manifest/views.h"
#include "sql/sections.h"

namespace flowstone::clickhouse::views {
namespace {

/// The table that holds the node's rows: for a sharded model, the one behind it.
TableName table_of(const NodeBuild& build) {
  const Relation holder = holder_of(build.db, build.relation);
  return {holder.schema, holder.identifier};
}

/// Whether a pre-hook takes out rows for the batch to bring again. One that only removes what is older than some time
/// is no such hook: the targets are there to outlast those rows.
bool deletes_to_replace(const ModelConfig& config) {
  return std::ranges::any_of(config.pre_hooks, [](const std::string& hook) {
    const std::string sql = lower(hook);
    const bool deletes = contains(sql, "delete") || contains(sql, "truncate") || contains(sql, "drop partition");
    return deletes && contains(sql, "this") && (contains(sql, ">") || !contains(sql, "<"));
  });
}

/// Whether the batch takes the place of any row of the table.
bool replaces_rows(Server& server, const Relation& batch, const Fit& fit, Strategy strategy, std::string_view window) {
  const ModelConfig& config = server.build.config();
  Strings conditions = *config.predicates;
  if (!window.empty()) conditions.emplace(conditions.begin(), window);
  std::string rows = fmt::format("select * from {} where (1\n)", server.build.relation.render());
  for (const std::string& condition : conditions) rows += fmt::format(" and ({}\n)", condition);
  if (strategy == Strategy::kMicrobatch) return has_rows(server.db, fmt::format("({})", rows));

  const Key key = parse_key(*config.unique_key, fit.written, server.dialect);
  Strings cells;
  for (const Column& column : fit.written) {
    if (server.dialect.find_column(fit.changes.add, column.name) != nullptr) {
      const auto reads_it = [&](const KeyPart& part) { return std::ranges::count(part.reads, column.name) > 0; };
      if (std::ranges::any_of(key, reads_it)) return true;
      continue;
    }
    cells.push_back(fmt::format("cast({0}, {1}) as {0}", quote(column.name), literal(column.type)));
  }
  // As text, NULL matches NULL.
  return !server.db
              .lookup(fmt::format("select 1 from (select {0} from ({1})) where toString(tuple({2})) global in (select "
                                  "toString(tuple({2})) from (select {0} from {3})) limit 1",
                                  join(cells, ", "), rows, key_sql(key), batch.render()))
              .empty();
}

class ViewUpkeep final : public Upkeep {
 public:
  ViewUpkeep(NodeBuild& build, Writer& writer) : build_(build), node_(build.node), writer_(writer) {}

  void before(bool is_repair) override {
    Server server(build_);
    finish_refills(server);
    const std::shared_ptr<const Deployment> known = server.known();
    table_ = is_view_model(node_) ? target_of(node_) : table_of(server.build);
    const bool is_target = is_view_model(node_) || is_fed_by_project(server, *known, table_);
    const bool rebuilds = server.is_fully_refreshed(node_);
    if (is_target && !is_view_model(node_) && node_.materialized() == "table" && !rebuilds) return;
    const TableNames below = targets_below(server, *known, table_, Reading::kAny);
    if (is_target) targets_ = {table_};
    targets_.insert(targets_.end(), below.begin(), below.end());
    locks_ = server.hold(targets_);
    if (below.empty()) return;
    if (const Table* table = known->find(table_)) definition_ = table->definition;

    if (is_view_model(node_) && !rebuilds && !is_repair) return;
    writer_.open();
    if (is_repair) return expect_rewrite(server, below, Rewrite::kUnlikely);
    const bool adds =
        node_.is_incremental() && !rebuilds && !deletes_to_replace(build_.config()) && !build_.is_custom();
    if (!adds) return expect_rewrite(server, below, Rewrite::kUnseen);
    // An incremental table that has never had a row is built whole.
    if (known->find(table_) != nullptr && server.is_empty(table_)) expect_rewrite(server, below, Rewrite::kUnlikely);
  }

  void after() override {
    Server server(build_);
    server.note_built(node_);
    if (targets_.empty() || build_.invocation().empty) return;
    const bool retyped = definition_ && server.table(table_).value_or(Table{}).definition != *definition_;
    if (retyped) server.forget();
    bool fresh = false;
    for (const TableName& target : targets_) {
      if (!retyped && !may_need_refill(server, target)) continue;
      // What the node's hooks and header have set must not reach the views' queries.
      if (!std::exchange(fresh, true)) build_.reconnect();
      catch_up(server, target);
    }
    server.db.release(false);
  }

 private:
  void catch_up(Server& server, const TableName& target) const {
    const std::shared_ptr<const Deployment> known = server.known();
    const auto is_to_come = [&](const Node* node) {
      return node != nullptr && server.is_selected(*node) && !server.was_built(*node);
    };
    try {
      with_each_copy(server, target, [&] { follow_sources(server, target); });
      const Node* owner = server.node_at(target);
      if (is_to_come(owner) && server.is_fully_refreshed(*owner)) return;
      refill_if_due(server, target);
    } catch (Error& error) {
      if (error.kind == ErrorKind::kInterrupted) throw;
      // The view may need its new query to read the new table. Its own turn tries again.
      if (std::ranges::any_of(known->writers(target),
                              [&](const Table* view) { return is_to_come(model_of(server, *known, *view)); }))
        return;
      error.cause = fmt::format("{} could not be brought in line with the tables that its views read: {}",
                                target.display(), error.cause);
      error.place = {node_.place.path};
      if (error.next_step.empty()) error.next_step = "Mend its views, and run them. That run refills it.";
      throw;
    }
  }

  NodeBuild& build_;
  const Node& node_;
  Writer& writer_;
  TableName table_;
  TableNames targets_;                     ///< Each before those that it feeds.
  std::optional<std::string> definition_;  ///< The table's definition before the build, if views read it.
  Server::Locks locks_;
};

Strategy prepare_targets(Server& server, const Relation& batch, const Fit& fit, Strategy strategy,
                         std::string_view window) {
  const std::shared_ptr<const Deployment> known = server.known();
  const TableName table = table_of(server.build);
  const TableNames below = targets_below(server, *known, table, Reading::kAny);
  if (below.empty()) {
    widen_below(server, table, fit.changes.retype);
    return strategy;
  }

  const bool by_key = strategy == Strategy::kLegacy || strategy == Strategy::kDeleteInsert;
  const bool replaces =
      (by_key || strategy == Strategy::kMicrobatch) && replaces_rows(server, batch, fit, strategy, window);
  const auto has_rows = [&] { return !server.is_empty({batch.schema, batch.identifier}); };
  if (replaces && strategy != Strategy::kLegacy) {
    expect_rewrite(server, targets_below(server, *known, table, Reading::kFired), Rewrite::kCountedTwice);
    expect_rewrite(server, below, Rewrite::kUnlikely);
  } else if (replaces || (strategy == Strategy::kInsertOverwrite && has_rows())) {
    expect_rewrite(server, below, Rewrite::kUnseen);
  } else if (const TableNames joining = targets_below(server, *known, table, Reading::kJoined);
             !joining.empty() && has_rows()) {
    expect_rewrite(server, joining, Rewrite::kUnlikely);
  }
  widen_below(server, table, fit.changes.retype);
  return strategy == Strategy::kLegacy && !replaces ? Strategy::kAppend : strategy;
}

}  // namespace

std::unique_ptr<Upkeep> make_upkeep(NodeBuild& build, Writer& writer) {
  if (build.node.materialized() == "view" || Server(build).view_models().empty()) return nullptr;
  return std::make_unique<ViewUpkeep>(build, writer);
}

void prepare_replacement(NodeBuild& build, const Relation& table, const std::function<Relation()>& draft) {
  Server server(build);
  const TableName name{table.schema, table.identifier};
  if (server.is_embedded() || !is_joined(*server.known(), name)) return;
  const Relation successor = draft();
  build.unrecorded([&] { protect_joins(server, name, successor.render()); });
}

Strategy prepare_views(NodeBuild& build, const Relation& batch, const Fit& fit, Strategy strategy,
                       std::string_view window) {
  Server server(build);
  build.unrecorded([&] { protect_joins(server, name_of(build.node), fit.changes.drop); });
  Strategy chosen = strategy;
  if (!server.view_models().empty() || !fit.changes.retype.empty())
    build.unrecorded([&] { chosen = prepare_targets(server, batch, fit, strategy, window); });
  return chosen;
}

}  // namespace flowstone::clickhouse::views
