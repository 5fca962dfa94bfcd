#include "engine/clickhouse/writer.h"

#include <optional>
#include <utility>

#include "engine/clickhouse/edits.h"
#include "engine/clickhouse/edits_by_copy.h"
#include "engine/clickhouse/recovery.h"
#include "engine/clickhouse/sharded.h"
#include "engine/clickhouse/slicer.h"
#include "engine/clickhouse/staged_batch.h"
#include "engine/clickhouse/stored_table.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/materialized_view.h"
#include "engine/clickhouse/views/pipeline.h"
#include "engine/clickhouse/views/rehearsal.h"
#include "engine/clickhouse/views/server.h"
#include "engine/clickhouse/views/upkeep.h"
#include "engine/cluster.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

/// A new relation under the draft's name, since readers would see a table while it is being filled.
class StagedDraft final : public Staged {
 public:
  StagedDraft(NodeBuild& build, const Relation& target, const Create& create)
      : build_(build), db_(build.db), target_(target) {
    batch = target.suffixed(kDraftSuffix).as(target.type);
    create(batch);
  }

  std::optional<Relation> preview(const Fit& /*fit*/) override { return batch; }

  std::int64_t publish(const Fit& /*fit*/) override {
    const std::string existing = db_.type_of(target_);
    if (!existing.empty()) views::prepare_replacement(build_, target_, [&] { return batch; });
    // On a cluster, what this host lacks may be on another.
    if (existing.empty() && db_.reach().cluster == nullptr) {
      db_.rename(batch, target_);
    } else {
      swap_relations(db_, batch, target_.as(existing));
      db_.note(batch, "");
    }
    db_.note(target_, target_.type);
    // A batch that a killed run left was meant for the old table.
    if (existing == "table") recover(db_, target_, Unfinished::kDrop);
    return rows;
  }

  void discard() override { db_.run(drop_statement(batch)); }

 private:
  NodeBuild& build_;
  Database& db_;
  Relation target_;
};

/// One statement makes or replaces a view, so it needs a draft only for a preview.
class StagedView final : public Staged {
 public:
  StagedView(NodeBuild& build, Relation target, const Create& create)
      : build_(build), db_(build.db), target_(std::move(target)), create_(create) {}

  std::optional<Relation> preview(const Fit& /*fit*/) override { return draft(); }

  std::int64_t publish(const Fit& /*fit*/) override {
    if (!db_.type_of(target_).empty()) views::prepare_replacement(build_, target_, [&] { return draft(); });
    create_(target_);
    discard();
    return 0;
  }

  void discard() override {
    if (batch.is_view()) db_.run(drop_statement(batch));
  }

 private:
  Relation draft() {
    if (batch.is_view()) return batch;
    batch = target_.suffixed(kDraftSuffix).as("view");
    create_(batch);
    return batch;
  }

  NodeBuild& build_;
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
    const std::string type = recover(db_, relation, continues ? Unfinished::kFinish : Unfinished::kKeep);
    db_.note(relation, type);
    if (type != "table" || !continues) return;
    if (cluster != nullptr) {
      cluster->check_whole(db_, relation);
    } else if (trim(jinja::to_string(node.config["engine"])).starts_with("Replicated")) {
      // The last run may have reached another replica.
      views::Server(build_).sync(views::name_of(node));
    }
  }

  /// Dialect::strategy has refused the names that ClickHouse does not have.
  void prepare(Strategy /*strategy*/) override {
    // open() could not know that a project's materialization of another name would add to the table.
    if (!build_.node.is_incremental() && !build_.full_refresh()) finish_earlier_batch();
  }

  void finish_earlier_batch() override { recover(db_, build_.relation, Unfinished::kFinish); }

  /// A failure ends the claim. Taking it anew stops the statements that still run, and finishes what they left.
  bool reopen() override {
    build_.reconnect();
    open();
    return true;
  }

  std::unique_ptr<Staged> stage(const Write& write) override { return stage_increment(build_, write); }
  std::unique_ptr<Series> stage_series(const Write& write) override {
    // A draft of any other table would start empty, or would share the table's storage.
    return StoredTable::of(db_, holder_of(db_, write.target)).has_parts() ? stage_increments(build_, write) : nullptr;
  }

  std::unique_ptr<Staged> stage_whole(const Relation& target, const Create& create) override {
    if (replaces_in_place(target)) return std::make_unique<StagedView>(build_, target, create);
    return std::make_unique<StagedDraft>(build_, target, create);
  }

  std::unique_ptr<Staged> stage_edits(Edits edits) override {
    if (!edits.removed.empty()) return stage_row_edits(build_, std::move(edits));
    return stage_by_copy(build_, *this, std::move(edits));
  }

  std::unique_ptr<Staged> stage_patch(const std::string& condition, const std::string& query) override {
    std::int64_t rows = 0;
    auto staged = std::make_unique<StagedDraft>(build_, build_.relation.as("table"), [&](const Relation& draft) {
      rows = fill_patched_draft(build_, draft, condition, query);
    });
    staged->rows = rows;
    return staged;
  }

  Relation work_table(Work work, std::string_view query) override { return make_work_table(build_, work, query); }

  Response rebuild(std::string_view materialization, const std::function<Response()>& plain) override {
    return views::rebuild(build_, materialization, plain);
  }

  bool is_filled_by_engine() override { return views::is_target(build_); }
  std::unique_ptr<Upkeep> upkeep() override { return views::make_upkeep(build_, *this); }

  std::optional<Intent> intent(const Columns& given) override { return views::intent_of(build_, given); }
  Strings steps_around(const Intent& intent) override { return views::steps_around(build_, intent); }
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
