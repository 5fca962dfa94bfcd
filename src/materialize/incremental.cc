#include "materialize/incremental.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/error.h"
#include "check/check.h"
#include "compile/compile.h"
#include "context/draft_reading.h"
#include "engine/inspector.h"
#include "engine/unique_key.h"
#include "jinja/ops.h"
#include "materialize/build.h"
#include "materialize/microbatch/microbatch.h"
#include "materialize/null_watermark.h"
#include "materialize/repeated_keys.h"
#include "materialize/schema_change.h"
#include "materialize/table_record.h"

namespace flowstone {
namespace {

/// One run of an incremental model. It stages the batch, audits it, and has the engine publish it.
class Incremental {
 public:
  /// Checks the configs, so that a first run finds the mistakes that would otherwise stop only the second.
  explicit Incremental(Build& build)
      : build_(build),
        session_(build.session),
        config_(build.config()),
        policy_(*config_.on_schema_change),
        strategy_(build.dialect.strategy(config_)) {
    build.writer().prepare(strategy_);
    config_.unique_key.check();
    if (strategy_ == Strategy::kMicrobatch && !key_config().empty()) {
      throw compilation_error(
          "On this engine the strategy 'microbatch' does not support 'unique_key': a batch replaces its window of "
          "time.")
          .hint("Remove `unique_key`, or use incremental_strategy='merge'.");
    }
  }

  std::int64_t run(TableRecord& record) {
    if (session_.type_of(build_.relation) != "table" || build_.full_refresh()) return build_whole(record);
    const std::unique_ptr<Staged> staged = stage(strategy_);
    if (record.was_never_filled() && staged->rows == 0) {
      if (has_rows()) {
        record.note_filled();
      } else if (may_start_over()) {
        staged->discard();
        return start_over(record);
      }
    }
    const Fit fit = audit(*staged);
    // Before the rows arrive, so that no kill leaves a table that has held some on record as never filled.
    if (record.was_never_filled() && staged->rows > 0) record.note_filled();
    const std::int64_t written = staged->publish(fit);
    if (!fit.changes.empty() || (strategy_ == Strategy::kLegacy && staged->rows > 0)) record.note_copied();
    found_nothing_ = staged->rows == 0;
    return written;
  }

  /// As run(), where the pre-hooks that change the table's rows have been postponed. Unless they can be rolled back,
  /// they and the increment go to a draft first, and reach the table only once that has passed its tests.
  std::int64_t run_after_hooks(TableRecord& record) {
    const std::unique_ptr<Series> series = build_.writer().stage_series({build_.relation, build_.query(), strategy_});
    build_.run_postponed_hooks(series.get());
    if (!series) return run(record);
    Node node = [&] {
      const Session::TemplateScope scope(&session_);
      return build_.node;
    }();
    node.alias = series->table.identifier;
    node.compiled.code = reading_draft(session_.runtime(), build_.node, series->table, build_.query());
    Build draft(session_, node);
    Incremental into_draft(draft);
    const std::unique_ptr<Staged> staged = into_draft.stage(strategy_);
    const Fit fit = into_draft.audit(*staged);
    series->gather(*staged, fit);
    staged->publish(fit);
    build_.run_audit(*series, {});
    const std::int64_t written = series->publish({});
    record.note_copied();
    return written;
  }

  std::int64_t add(const Relation* copy) {
    const std::unique_ptr<Staged> staged = stage(strategy_);
    const Fit fit = audit(*staged);
    if (copy == nullptr) return staged->publish(fit);
    const std::optional<Relation> next = staged->preview(fit);
    if (!next) throw compilation_error("This engine cannot write an increment to a copy of its table.");
    build_.dialect.alter_columns(session_, *copy, fit.changes);
    session_.run(build_.macro_sql("_copy_rows", {relation_value(*next), relation_value(*copy)}));
    staged->discard();
    return staged->rows;
  }

  std::optional<Fit> foresee(const std::string& query, bool reads_rows) const {
    Relation batch = build_.relation;
    batch.external = in_brackets(query);
    const Columns columns = session_.describe(batch);
    const std::optional<LedgerEntry> entry = Ledger(session_, build_.relation).recall();
    if (entry && entry->filled == false && !build_.node.is_microbatch() && may_start_over() && !has_rows() &&
        !flowstone::has_rows(session_, batch.render()))
      return std::nullopt;
    Fit fit = fit_table(build_, batch, columns, policy_);
    check_keys(build_, strategy_, batch, fit.written, reads_rows);
    return fit;
  }

  /// Whether run() took an increment that had no row.
  bool found_nothing() const { return found_nothing_; }

  WindowRows replace_window(const std::string& condition, bool may_shrink, Series* series) {
    const std::unique_ptr<Staged> staged = stage(strategy_, condition);
    const auto inside = [&](const Relation& table) {
      return count_rows(session_, fmt::format("{} where {}", table.render(), condition));
    };
    const std::int64_t kept = staged->rows == 0 ? 0 : inside(staged->batch);
    if (!may_shrink && kept < inside(build_.relation)) {
      staged->discard();
      return {.left_alone = true};
    }
    const std::int64_t outside = std::exchange(staged->rows, kept) - kept;
    // No batch would ever delete the rows outside the window, so each run would add them again.
    if (outside > 0)
      session_.run(fmt::format("delete from {} where not coalesce({}, false)", staged->batch.render(), condition));
    const Fit fit = audit(*staged);
    if (series != nullptr) series->gather(*staged, fit);
    return {staged->publish(fit), outside};
  }

 private:
  std::unique_ptr<Staged> stage(Strategy strategy, const std::string& window = "") {
    return build_.writer().stage({build_.relation, build_.query(), strategy, window});
  }

  std::int64_t build_whole(TableRecord& record) {
    const bool is_first = session_.type_of(build_.relation).empty();
    std::int64_t rows = 0;
    build_.replace("table", [&](const Relation& table) {
      rows = build_.create_table(table, build_.query());
      // A kill just after the swap must not leave an empty table with no record, which no later run would fill.
      if (rows == 0 && is_first && table.identifier != build_.relation.identifier) record.note_built(table, false);
      if (key_config().empty()) return;
      const Columns columns = session_.describe(table);
      const Key key = parse_key(key_config(), columns, build_.dialect);
      // dbt builds such a table and fails on the next run, and projects whose runs are all full ones rely on that.
      if (const std::optional<Error> error = missing_key(key, columns))
        return build_.warn(fmt::format("In {}: {} The next run will fail.", build_.node.describe(), error->cause));
      check_repeats(build_, strategy_, table, key);
    });
    record.note_built(build_.relation, rows > 0);
    return rows;
  }

  /// True as well of a table that cannot be read, such as a queue's.
  bool has_rows() const {
    try {
      return flowstone::has_rows(session_, build_.relation.render());
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kDatabase || session_.in_transaction()) throw;
      return true;
    }
  }

  bool may_start_over() const {
    return config_.full_refresh != FullRefresh::kNever && !build_.invocation().empty && build_.node.is_template;
  }

  /// `where x > (select max(x) from this)` passes nothing while the table is empty, so it would stay so for ever. So
  /// the model is rendered as on a first run.
  std::int64_t start_over(TableRecord& record) {
    render_node(session_, build_.node, Mode::kFirstBuild);
    build_.context.set("_header_has_run", true);
    if (policy_ == OnSchemaChange::kFail && has_new_columns()) return build_whole(record);
    // Into the table that is there, which may have indexes, views that read it, and other writers.
    const std::unique_ptr<Staged> staged = stage(Strategy::kAppend);
    const Fit fit = audit(*staged);
    const std::int64_t written = staged->publish(fit);
    if (staged->rows > 0 || !fit.changes.empty()) record.note_built(build_.relation, staged->rows > 0);
    return written;
  }

  /// Whether the query has a column that the table lacks, as after an edit of a model that has given no row so far.
  bool has_new_columns() const {
    const Columns stored = session_.describe(build_.relation);
    return !missing_from(session_.describe(in_brackets(build_.query())), stored, build_.dialect).empty();
  }

  /// Checks the batch's columns, keys and tests, and decides how the table must change to hold it.
  Fit audit(Staged& staged) {
    const Relation& batch = staged.batch;
    Fit fit = fit_table(build_, batch, session_.describe(batch), policy_);
    check_keys(build_, strategy_, batch, fit.written);
    build_.context.set(kCheckedBatch, batch.render());
    build_.run_audit(staged, fit);
    announce_types(build_, fit);
    return fit;
  }

  Strings key_config() const { return build_.dialect.key(strategy_, config_); }

  Build& build_;
  Session& session_;
  const ModelConfig& config_;
  OnSchemaChange policy_;
  Strategy strategy_;
  bool found_nothing_ = false;
};

}  // namespace

WindowRows replace_window(Build& build, const std::string& condition, bool may_shrink, Series* series) {
  return Incremental(build).replace_window(condition, may_shrink, series);
}

void check_incremental(Build& build) { const Incremental checked(build); }

std::optional<Fit> foresee_increment(Build& build, const std::string& query, bool reads_rows) {
  return Incremental(build).foresee(query, reads_rows);
}

std::int64_t add_increment(Build& build, const Relation* copy) { return Incremental(build).add(copy); }

Response build_incremental(Build& build) {
  Incremental incremental(build);
  const bool continues = !build.full_refresh() && build.session.type_of(build.relation) == "table";
  check::warn_of_drift(build.session, build.node, continues);
  if (build.node.is_microbatch()) return build_microbatch(build);
  TableRecord record(build);
  const bool postpones = build.audit && continues && !record.was_never_filled() && build.postpone_pre_hooks();
  Response response = build.run("table", [&] {
    const std::int64_t rows = postpones ? incremental.run_after_hooks(record) : incremental.run(record);
    return Response{fmt::format("INSERT {}", rows), "INSERT", rows};
  });
  if (incremental.found_nothing()) report_null_watermark(build);
  return response;
}

}  // namespace flowstone
