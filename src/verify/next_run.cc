#include "verify/next_run.h"

#include "compile/compile.h"
#include "engine/inspector.h"
#include "materialize/microbatch/microbatch.h"
#include "materialize/microbatch/schedule.h"
#include "materialize/repeated_keys.h"

namespace flowstone::verify {
namespace {

void classify_against(Diff& diff, DryRun& dry_run) {
  diff.classify(dry_run.preview());
  dry_run.discard();
}

}  // namespace

std::string NextRun::classify(Diff& diff, const std::string& expected) {
  const Dialect& dialect = verified_.dialect;
  const ModelConfig& config = verified_.build.config();
  const auto fails = [&](std::string_view why) {
    diff.classify("");
    return fmt::format("No row counts as pending, since {}.", why);
  };
  const bool is_table = verified_.model.materialized() == "table";
  rebuilds_ = config.full_refresh == FullRefresh::kAlways || (is_table && verified_.maintained.empty());
  if (!rebuilds_ && is_table) {
    diff.classify(verified_.maintained);
    return "";
  }
  if (!rebuilds_ && verified_.model.is_microbatch()) {
    classify_by_batches(diff, expected);
    return "";
  }
  std::unique_ptr<DryRun> dry_run;
  if (!rebuilds_) {
    const std::string query = verified_.render(verified_.model, Mode::kAsDeployed);
    const Columns given = db_.describe(in_brackets(query));
    if (const std::string why = schema_obstacle(dialect, given, store_.columns); !why.empty())
      return fails("under is_incremental() " + why);
    dry_run = stage_dry_run(verified_.build, query, "");
    // A table that is empty and would stay so is built as on a first run.
    rebuilds_ = config.full_refresh == FullRefresh::kByFlag && !has_rows(db_, dry_run->batch) &&
                !has_rows(db_, verified_.build.relation.render());
  }
  if (rebuilds_) {
    diff.classify(expected);
    return "";
  }
  if (config.strategy == Strategy::kMerge && !layout_.key.empty() &&
      !repeated_keys(db_, dialect, dry_run->batch, layout_.key).empty()) {
    return fails("the next run will fail: its batch has a unique_key twice");
  }
  classify_against(diff, *dry_run);
  return "";
}

/// All the batches that are due count as one write.
void NextRun::classify_by_batches(Diff& diff, const std::string& expected) const {
  const std::vector<Window> spans = due_batches(verified_.build);
  if (spans.empty()) return diff.classify("");
  const std::string window = within_any(verified_.dialect, event_time_sql(verified_.model, verified_.dialect), spans);
  // A project's own macro for the strategy may read `model.batch`.
  Node node = with_batch(db_, verified_.build.node, {spans.front().start, spans.back().end});
  Build build(db_, node);
  classify_against(diff, *stage_dry_run(build, fmt::format("select * from {} where {}", expected, window), window));
}

std::unique_ptr<DryRun> NextRun::stage_dry_run(Build& build, const std::string& query,
                                               const std::string& window) const {
  const Write write{build.relation, query, build.dialect.strategy(build.config()), window};
  return verified_.comparer->stage_dry_run(build, store_, write, layout_.columns);
}

bool NextRun::still_loads(const Diff& diff, const std::string& repaired) const {
  // A repair writes only to batches that are finished, and those stay so.
  if (verified_.model.is_microbatch()) return true;
  if (rebuilds_) return verified_.build.config().full_refresh == FullRefresh::kAlways;
  Relation table = verified_.build.relation;
  table.external = repaired;
  try {
    const std::string query =
        verified_.render(verified_.model, Mode::kAsDeployed, Value::dict({{"this", relation_value(table)}}));
    return diff.pending_outside(in_brackets(query)) == 0;
  } catch (const Error& error) {
    // The model uses `this` where only a name will do.
    if (error.kind != ErrorKind::kDatabase) throw;
    return false;
  }
}

}  // namespace flowstone::verify
