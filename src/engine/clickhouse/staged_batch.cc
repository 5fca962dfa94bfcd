#include "engine/clickhouse/staged_batch.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "engine/clickhouse/batch.h"
#include "engine/clickhouse/clone.h"
#include "engine/clickhouse/increment.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/preview.h"
#include "engine/clickhouse/table_layout.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/upkeep.h"
#include "engine/cluster.h"
#include "engine/write_settings.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

/// A batch in a table beside its target.
class StagedBatch final : public Staged {
 public:
  /// The batch's table is there already. `settings` is a dict of those that the writes need.
  StagedBatch(NodeBuild& build, Write write, std::int64_t count, Value settings, std::optional<Preview> preview = {})
      : build_(build),
        db_(build.db),
        write_(std::move(write)),
        settings_(std::move(settings)),
        preview_(std::move(preview)) {
    batch = batch_table(write_.target);
    rows = count;
  }

  std::optional<Relation> preview(const Fit& fit) override {
    if (fit.changes.empty() && !has_post_hooks() && !changes_rows()) return write_.target;
    preview_ = make_preview(fitted(fit), fit.changes);
    return preview_->relation;
  }

  std::int64_t publish(const Fit& fit) override {
    return publish(fit, [] {});
  }

  /// `before_changes` is called if the table is to be changed in place.
  std::int64_t publish(const Fit& fit, const std::function<void()>& before_changes) {
    const Strategy strategy = views::prepare_views(build_, batch, fit, write_.strategy, write_.window);
    if (!swap_preview()) {
      before_changes();
      // Nothing can be rolled back, so what loses nothing comes first, and dropping columns last.
      change_columns(db_, write_.target, {.add = fit.changes.add, .retype = fit.changes.retype});
      build_.call_macro("_set_codecs", {build_.value_of(holder_of(db_, write_.target)),
                                        Value::list_of(column_names(fit.changes.add))});
      fitted(fit).increase.strategy = strategy;
      const std::string definition = changes_rows() ? apply_batch(fitted(fit), fit.changes.drop) : "";
      if (!definition.empty() && fit.changes.empty() && build_.node.type == ResourceType::kModel)
        check_layout(build_, holder_of(db_, build_.relation), definition);
      change_columns(db_, write_.target, {.drop = fit.changes.drop});
    }
    discard();
    return rows;
  }

  void discard() override {
    drop_preview();
    db_.run(drop_statement(batch));
  }

 private:
  Batch& fitted(const Fit& fit) {
    if (!fitted_) {
      fitted_.emplace(db_, build_.dialect, write_.target,
                      Increase{write_.strategy, fit.written, fitted_rows(batch, fit), write_.window, build_.config()},
                      settings_);
    }
    return *fitted_;
  }

  /// The audit runs some of them on the preview, and they run on the table again once it is published.
  bool has_post_hooks() const { return !build_.config().post_hooks.empty(); }

  /// A microbatch with no row still empties its window.
  bool changes_rows() const {
    return rows > 0 ||
           (!write_.window.empty() && has_rows(db_, fmt::format("{} where {}", write_.target.render(), write_.window)));
  }

  /// Puts the preview in the table's place if that is safe, and else drops it.
  bool swap_preview() {
    // While the tests ran, the table may have got a view, for example.
    if (preview_ && preview_->swap && !has_post_hooks() &&
        can_give_way_to_clone(db_, write_.target, StoredTable::of(db_, write_.target)))
      return std::exchange(preview_, std::nullopt)->swap();
    drop_preview();
    return false;
  }

  void drop_preview() {
    if (std::exchange(preview_, std::nullopt)) discard_copy(db_, write_.target);
  }

  NodeBuild& build_;
  Database& db_;
  Write write_;
  Value settings_;
  std::optional<Batch> fitted_;
  std::optional<Preview> preview_;
};

/// The increments are published to a draft that has links to the target's parts, and their rows are also gathered in
/// one batch. The draft takes the target's place if it can. Else the batch is published as any other is.
class StagedSeries final : public Series {
 public:
  StagedSeries(NodeBuild& build, Write write) : build_(build), db_(build.db), write_(std::move(write)) {
    batch = batch_table(write_.target);
    table = draft_of(write_.target);
    swap_ = make_full_draft(db_, write_.target);
  }

  void gather(const Staged& increment, const Fit& fit) override {
    const std::string query = fitted_rows(increment.batch, fit);
    rows += increment.rows;
    has_changed_columns_ = has_changed_columns_ || !fit.changes.empty();
    // One thread keeps the order of the rows, by which an engine may choose among them.
    if (gathered_.empty()) {
      stage_batch(db_, write_.target, query, Value::dict({{"query_settings", Value::dict({{"max_threads", 1}})}}));
      gathered_ = fit.written;
      return;
    }
    Columns wanted = fit.written;
    for (const Column& column : gathered_) {
      if (find(wanted, column) == nullptr && find(fit.changes.drop, column) == nullptr) wanted.push_back(column);
    }
    change_columns(db_, batch, changes_between(gathered_, wanted));
    gathered_ = std::move(wanted);
    db_.run(fmt::format("insert into {} ({})\n{}\nsettings max_threads = 1", batch.render(), column_list(fit.written),
                        query));
  }

  std::optional<Relation> preview(const Fit& /*fit*/) override { return table; }

  std::int64_t publish(const Fit& /*fit*/) override {
    if (gathered_.empty()) return discard(), 0;
    Fit fit{.written = gathered_};
    if (has_changed_columns_) {
      fit.changes = changes_between(describe_source(db_, write_.target.render()), describe_source(db_, table.render()));
    }
    write_.window = window;
    // Each increment has kept to the limit on the partitions of one insert, and all of them together may not.
    const Value settings = write_settings(write_.query, build_.config().query_settings);
    settings.as_dict().set("max_partitions_per_insert_block", 0);
    return StagedBatch(build_, write_, rows, settings, Preview{table, has_changed_columns_ ? Swap() : swap_})
        .publish(fit, repeat_edits);
  }

  void discard() override {
    discard_copy(db_, write_.target);
    db_.run(drop_statement(batch));
  }

 private:
  const Column* find(const Columns& columns, const Column& column) const {
    return build_.dialect.find_column(columns, column.name);
  }

  ColumnChanges changes_between(const Columns& before, const Columns& after) const {
    ColumnChanges changes{.drop = before};
    std::erase_if(changes.drop, [&](const Column& column) { return find(after, column) != nullptr; });
    for (const Column& column : after) {
      const Column* old = find(before, column);
      if (old == nullptr || old->type != column.type) (old == nullptr ? changes.add : changes.retype).push_back(column);
    }
    return changes;
  }

  NodeBuild& build_;
  Database& db_;
  Write write_;
  Swap swap_;
  Columns gathered_;  ///< The columns of the batch; none until it is made.
  bool has_changed_columns_ = false;
};

}  // namespace

std::unique_ptr<Staged> stage_increment(NodeBuild& build, const Write& write) {
  // This checks the model's contract, and gives its `sql_header`.
  if (const std::string header = build.macro_sql("_preamble", {write.query}); !header.empty()) build.db.run(header);
  const Relation batch = stage_batch(build.db, write.target, write.query, build.config().dict);
  return std::make_unique<StagedBatch>(build, write, count_rows(build.db, batch.render()),
                                       write_settings(write.query, build.config().query_settings));
}

std::unique_ptr<Series> stage_increments(NodeBuild& build, const Write& write) {
  return std::make_unique<StagedSeries>(build, write);
}

}  // namespace flowstone::clickhouse
