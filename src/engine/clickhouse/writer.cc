#include "engine/clickhouse/writer.h"

#include <optional>
#include <utility>

#include "engine/clickhouse/increment.h"
#include "engine/clickhouse/sharded.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/materialized_view.h"
#include "engine/clickhouse/views/pipeline.h"
#include "engine/clickhouse/views/upkeep.h"
#include "engine/cluster.h"
#include "engine/unique_key.h"
#include "engine/write_settings.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

/// A batch in a table beside its target.
class StagedBatch final : public Staged {
 public:
  StagedBatch(NodeBuild& build, Write write) : build_(build), db_(build.db), write_(std::move(write)) {
    // This checks the model's contract, and gives its `sql_header`.
    if (const std::string header = build.macro_sql("_preamble", {write_.query}); !header.empty()) db_.run(header);
    batch = stage_batch(db_, write_.target, write_.query, build.node.config);
    rows = count_rows(db_, batch.render());
  }

  std::optional<Relation> preview(const Fit& /*fit*/) override {
    throw runtime_error("Testing an increment before it is published is not supported on ClickHouse.");
  }

  std::int64_t publish(const Fit& fit) override {
    const Value config = config_for_apply();
    const std::string strategy = views::prepare_views(build_, batch, fit, write_.strategy, write_.window);
    // Nothing can be rolled back, so what loses nothing comes first, and dropping columns last.
    alter({.add = fit.changes.add, .retype = fit.changes.retype});
    build_.call_macro("_set_codecs",
                      {build_.value_of(holder_of(db_, write_.target)), Value::list_of(column_names(fit.changes.add))});
    if (rows > 0 || empties_window()) apply_batch(db_, build_.dialect, strategy, write_.target, fit.written, config);
    alter({.drop = fit.changes.drop});
    discard();
    return rows;
  }

  void discard() override { db_.run(drop_statement(batch)); }

 private:
  void alter(const ColumnChanges& changes) const {
    if (!changes.empty()) change_columns(db_, write_.target, changes);
  }

  bool empties_window() const {
    return !write_.window.empty() && has_rows(db_, fmt::format("{} where {}", write_.target.render(), write_.window));
  }

  /// The config, with the settings that the writes need, and a microbatch's window as the first of its predicates.
  Value config_for_apply() const {
    const Value& own = build_.node.config;
    Value config = jinja::to_dict(own);
    config.as_dict().set("query_settings", write_settings(write_.query, own["query_settings"]));
    if (write_.window.empty()) return config;
    Strings predicates =
        text_list(own[own["predicates"].truthy() ? "predicates" : "incremental_predicates"], "incremental_predicates");
    predicates.insert(predicates.begin(), write_.window);
    config.as_dict().set("predicates", Value::list_of(predicates));
    return config;
  }

  NodeBuild& build_;
  Database& db_;
  Write write_;
};

/// A new relation under the draft's name, since readers would see a table while it is being filled.
class StagedDraft final : public Staged {
 public:
  StagedDraft(Database& db, const Relation& target, const Create& create) : db_(db), target_(target) {
    batch = target.suffixed(kDraftSuffix).as(target.type);
    create(batch);
  }

  std::optional<Relation> preview(const Fit& /*fit*/) override { return batch; }

  std::int64_t publish(const Fit& /*fit*/) override {
    const std::string existing = db_.type_of(target_);
    // On a cluster, what this host lacks may be on another.
    if (existing.empty() && db_.reach().cluster == nullptr) {
      db_.rename(batch, target_);
    } else {
      swap_relations(db_, batch, target_.as(existing));
      db_.note(batch, "");
    }
    // NodeBuild::run notes a first relation, at the moment that the hooks expect.
    db_.note(target_, existing.empty() ? "" : target_.type);
    // A batch that a killed run left was meant for the old table.
    if (existing == "table") db_.dialect().recover(db_, target_, Unfinished::kDrop);
    return rows;
  }

  void discard() override { db_.run(drop_statement(batch)); }

 private:
  Database& db_;
  Relation target_;
};

/// One statement makes or replaces a view, so it needs a draft only for a preview.
class StagedView final : public Staged {
 public:
  StagedView(Database& db, Relation target, const Create& create)
      : db_(db), target_(std::move(target)), create_(create) {}

  std::optional<Relation> preview(const Fit& /*fit*/) override {
    batch = target_.suffixed(kDraftSuffix).as("view");
    create_(batch);
    return batch;
  }

  std::int64_t publish(const Fit& /*fit*/) override {
    create_(target_);
    discard();
    return 0;
  }

  void discard() override {
    if (batch.is_view()) db_.run(drop_statement(batch));
  }

 private:
  Database& db_;
  Relation target_;
  const Create& create_;
};

class HouseWriter final : public Writer {
 public:
  explicit HouseWriter(NodeBuild& build) : build_(build), db_(build.db) {}

  void open() override {
    const Node& node = build_.node;
    const Relation& relation = build_.relation;
    const Cluster* cluster = db_.reach().cluster;
    if (!db_.reach().sharded.empty()) check_sharded(build_);
    if (cluster != nullptr) cluster->check_config(db_, node.config);
    // A materialized view claims its target, and only if there is something to change.
    if (node.materialized() == "materialized_view") return;
    if (replaces_in_place(relation.as(node.materialized())) || !db_.claim(relation)) return;
    // A rebuild leaves a killed run's batch alone until its new table is in place, since it may yet fail.
    const bool continues = node.type == ResourceType::kSnapshot || (node.is_incremental() && !build_.full_refresh());
    const auto type = build_.dialect.recover(db_, relation, continues ? Unfinished::kFinish : Unfinished::kKeep);
    if (type) db_.note(relation, *type);
    if (cluster != nullptr && type == "table" && continues) cluster->check_whole(db_, relation);
  }

  /// Dialect::strategy has refused the names that ClickHouse does not have.
  void prepare(std::string_view /*strategy*/) override {
    // open() could not know that a project's materialization of another name would add to the table.
    if (!build_.node.is_incremental() && !build_.full_refresh())
      build_.dialect.recover(db_, build_.relation, Unfinished::kFinish);
  }

  std::unique_ptr<Staged> stage(const Write& write) override { return std::make_unique<StagedBatch>(build_, write); }

  std::unique_ptr<Staged> stage_whole(const Relation& target, const Create& create) override {
    if (replaces_in_place(target)) return std::make_unique<StagedView>(db_, target, create);
    return std::make_unique<StagedDraft>(db_, target, create);
  }

  Response rebuild(std::string_view materialization, const std::function<Response()>& plain) override {
    return views::rebuild(build_, materialization, plain);
  }

  std::unique_ptr<Upkeep> upkeep() override { return views::make_upkeep(build_, *this); }

  std::unique_ptr<ViewTarget> view_target(const Node& model, const ViewTarget::Render& render) override {
    return views::make_view_target(build_, model, render);
  }

 private:
  bool replaces_in_place(const Relation& target) const {
    const std::string existing = db_.type_of(target);
    return target.is_view() && (existing.empty() || existing == "view");
  }

  NodeBuild& build_;
  Database& db_;
};

}  // namespace

std::unique_ptr<Writer> make_writer(NodeBuild& build) { return std::make_unique<HouseWriter>(build); }

}  // namespace flowstone::clickhouse
