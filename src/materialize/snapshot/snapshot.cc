#include "materialize/snapshot/snapshot.h"

#include <chrono>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include "base/error.h"
#include "context/adapter.h"
#include "context/draft_reading.h"
#include "engine/inspector.h"
#include "jinja/ops.h"
#include "materialize/edits.h"
#include "materialize/repeated_keys.h"
#include "materialize/snapshot/changes.h"
#include "materialize/snapshot/history.h"
#include "materialize/snapshot/sieve.h"

namespace flowstone {
namespace snapshot {
namespace {

/// Below so many current versions, the sieve's statements cost more than they save.
constexpr std::int64_t kFewestSieved = 50'000;

/// One run of a snapshot. It compares the query's rows with the history, and has the engine publish the edits.
class Snapshot {
 public:
  Snapshot(Build& build, bool exists)
      : build_(build),
        session_(build.session),
        dialect_(build.dialect),
        strategy_(read_strategy(build, exists)),
        meta_(strategy_.meta) {
    refuse_meta_names();
  }

  Counts create() {
    Counts counts;
    build_.replace("table", [&](const Relation& table) {
      counts.begun = build_.create_table(table, first_versions());
      check_engine(table);
      check_rows(table, session_.describe(table));
    });
    return counts;
  }

  Counts extend() {
    check_engine(build_.relation);
    wait_for_clock(history());
    if (has_own_steps(build_)) return sees_part_of_input(build_) ? leave() : record_by_macros();

    const std::int64_t current = may_sieve() ? count_rows(session_, history().current_rows()) : 0;
    const bool sieves = current >= kFewestSieved;
    const std::string sql = sieves ? std::string(build_.query()) : first_versions();
    const std::unique_ptr<Staged> rows = build_.writer().stage({build_.relation, sql, flowstone::Strategy::kAppend});
    const Counts counts = sieves ? record_sieved(*rows, current) : record_all(rows->batch);
    rows->discard();
    return counts;
  }

  SnapshotOutlook foresee(bool exists, bool counts) const {
    SnapshotOutlook outlook{first_versions()};
    const Relation batch = standing_in(outlook.first_versions);
    const Columns staged = session_.describe(batch);
    if (counts) check_rows(batch, staged);
    if (!exists) return outlook;
    check_engine(build_.relation);
    const Fit fit = fit_history(build_, meta_, batch, staged);
    const History history = this->history(fit.changes.retype);
    outlook.changes = fit.changes;
    const Relation plan = standing_in(history.plan_sql({batch.render(), staged, fit.written}));
    if (!counts || has_own_steps(build_) || sees_part_of_input(build_)) {
      session_.describe(plan);
      return outlook;
    }
    const Counts found = check_plan(history, plan);
    outlook.begun = found.begun;
    outlook.ended = found.ended;
    return outlook;
  }

 private:
  std::string name() const { return build_.relation.display(); }
  History history(const Columns& retyped = {}) const {
    return {build_, strategy_, build_.relation, session_.describe(build_.relation), retyped};
  }

  /// Whether a row's meta columns can be added after it was staged, and then come out the same.
  bool may_sieve() const {
    const ModelConfig& config = build_.config();
    return !sees_part_of_input(build_) && !config.enforces_contract && !config.query_settings.truthy() &&
           !has_override(session_.runtime(), "build_snapshot_table", build_.node.package_name);
  }

  Counts leave() const {
    build_.inform(fmt::format("The query sees only part of its input, so {} is left as it is.", name()));
    publish_edits(build_, {.target = build_.relation});
    return {};
  }

  std::string first_versions() const {
    const std::string query = build_.context.invocation().empty
                                  ? fmt::format("select * from (\n{}\n) as emptied limit 0", build_.query())
                                  : std::string(build_.query());
    return first_versions(query);
  }

  std::string first_versions(const std::string& query) const {
    return std::string(dialect_.trim_query(build_.macro_sql("build_snapshot_table", {strategy_.fields, query})));
  }

  /// The query in the place of a table. Messages name the snapshot's.
  Relation standing_in(const std::string& query) const {
    Relation rows = build_.relation;
    rows.external = in_brackets(query);
    return rows;
  }

  /// The database would rename the snapshot's column, and the query's column of that name would be taken for it.
  void refuse_meta_names() const {
    const Columns columns = session_.describe(in_brackets(build_.query()));
    Strings names = {meta_.scd_id, meta_.updated_at, meta_.valid_from, meta_.valid_to};
    if (strategy_.hard_deletes == HardDeletes::kNewRecord) names.push_back(meta_.is_deleted);
    for (const std::string& name : names) {
      if (dialect_.find_column(columns, name) == nullptr) continue;
      throw compilation_error("The query has a column {}, and the snapshot adds one of that name.", name)
          .hint("Rename it in the query, or the snapshot's with `snapshot_meta_column_names`.");
    }
  }

  void check_engine(const Relation& table) const {
    build_.context.call_macro("_check_snapshot_engine", {relation_value(table)});
  }

  /// Checks the keys and times of a table that has the query's rows as first versions.
  void check_rows(const Relation& rows, const Columns& columns) const {
    const History versions(build_, strategy_, rows, columns);
    if (const std::string repeats = repeated_keys(session_, dialect_, rows.render(), versions.key());
        !repeats.empty()) {
      throw runtime_error(
          "The query gives duplicate values of the unique_key, and a key can have only one current version. Nothing "
          "was "
          "written. For example:{}",
          repeats)
          .hint("Keep one row for each key in the query, or add columns to the unique_key.");
    }
    if (!strategy_.open_end.empty() &&
        has_rows(session_, fmt::format("{} where not {}", rows.render(), versions.is_current()))) {
      throw compilation_error("`dbt_valid_to_current` does not give the same value each time: {}", strategy_.open_end)
          .hint("Make it a constant.");
    }
    const std::string clock = type_of(session_, strategy_.clock);
    const std::string& time = versions.column(meta_.valid_from).type;
    if (dialect_.bare_type(clock) == dialect_.bare_type(time)) return;
    build_.context.events().warn(
        {"SnapshotTimestampWarning", Level::kWarn,
         fmt::format("In {}, `updated_at` is a {} and the snapshot's clock a {}. Cast it, so that all times agree.",
                     build_.node.describe(), dialect_.bare_type(time), dialect_.bare_type(clock)),
         &build_.node});
  }

  /// A clock of whole seconds can show a run the time that the last one wrote, and two versions would begin at once.
  void wait_for_clock(const History& history) const {
    constexpr auto kPause = std::chrono::milliseconds(50);
    constexpr int kMostPauses = 21;
    const bool reads_clock = strategy_.hard_deletes != HardDeletes::kIgnore || !build_.config().snapshot.has_updated_at;
    const Column& start = history.column(meta_.valid_from);
    if (!reads_clock || sees_part_of_input(build_) || dialect_.family(start.type) != TypeFamily::kTimestamp) return;
    const std::string read = "select " + dialect_.to_text(strategy_.clock);
    const auto written =
        session_.lookup(fmt::format("{0} from {1} where {2} = {4} or {3} = {4} limit 1", read, build_.relation.render(),
                                    dialect_.quote(start.name), dialect_.quote(meta_.valid_to), strategy_.clock));
    for (int i = 0; i < kMostPauses && !written.empty(); ++i) {
      std::this_thread::sleep_for(kPause);
      if (!jinja::equal(session_.lookup(read).at(0).at(0), written[0][0])) return;
    }
  }

  Counts record_all(const Relation& batch) const {
    const Columns staged = session_.describe(batch);
    check_rows(batch, staged);
    if (sees_part_of_input(build_)) return leave();
    const Fit fit = fit_history(build_, meta_, batch, staged);
    return record(batch, staged, fit, history(fit.changes.retype));
  }

  /// As record_all(), for the query's bare rows. Only those that may differ get an id, and are checked and compared.
  Counts record_sieved(const Staged& rows, std::int64_t current) const {
    Relation batch = standing_in(first_versions("select * from " + rows.batch.render()));
    const Columns staged = session_.describe(batch);
    const Fit fit = fit_history(build_, meta_, batch, staged);
    History history = this->history(fit.changes.retype);
    const std::optional<Relation> keys =
        sieve_keys(build_, history, {batch.render(), staged, fit.written}, fit, rows.rows, current);
    if (keys) {
      batch = standing_in(first_versions(history.with_keys_in(rows.batch.render(), *keys)));
      history.narrow(*keys);
    }
    check_rows(batch, staged);
    const Counts counts = record(batch, staged, fit, history);
    if (keys) session_.run(dialect_.drop_sql(*keys));
    return counts;
  }

  Counts record(const Relation& batch, const Columns& staged, const Fit& fit, const History& history) const {
    const Relation plan = make_plan(history, {batch.render(), staged, fit.written}, fit.changes.add);
    const Counts counts = check_plan(history, plan);
    Edits edits{.target = build_.relation};
    if (counts.ended > 0) edits.amended = history.endings(plan.render());
    if (counts.begun > 0) edits.added = {history.beginnings(plan.render(), fit.written)};
    publish_edits(build_, std::move(edits), fit);
    session_.run(dialect_.drop_sql(plan));
    return counts;
  }

  /// Takes dbt's steps, of which the project has replaced some: a table of changes, and a merge of that.
  Counts record_by_macros() const {
    refuse_stray_end(session_.lookup(history().stray_sql()).at(0).at(0));
    const Value target = relation_value(build_.relation.as("table"));
    const Value made = build_.call_macro("build_snapshot_staging_table", {strategy_.fields, build_.query(), target});
    const Changes changes(build_, expect_relation(made, "build_snapshot_staging_table"));
    const Counts counts = changes.count();
    const auto merge = [&] {
      Strings names;
      for (const Column& column : changes.columns()) names.push_back(dialect_.quote(column.name));
      const std::string sql = build_.macro_sql("_merge_staged", {target, made, Value::list_of(names)});
      if (!dialect_.trim_query(sql).empty()) session_.run(reading_draft(build_.context, sql));
    };
    publish_edits(build_, has_own_merge(build_) ? edits_by_macros(build_, merge) : changes.edits(counts),
                  changes.fit());
    build_.call_macro("post_snapshot", {made});
    return counts;
  }

  Relation make_plan(const History& history, History::Batch batch, const Columns& added) const {
    for (const KeyPart& part : parse_key(strategy_.fields["unique_key"], added, dialect_)) {
      if (part.reads.empty()) continue;
      throw compilation_error("The unique_key reads the column {}, which the versions in {} do not have. {}",
                              part.reads.front(), name(), kIntact)
          .hint("Add the column to that table and fill it, then run again.");
    }
    const std::string repeats = repeated_keys(session_, dialect_, history.current_rows(), history.key());
    batch.mends_repeats = !repeats.empty();
    if (batch.mends_repeats) {
      build_.inform(
          fmt::format("{} has keys with several current versions. Each that the query gives gets one new "
                      "version in their place. For example:{}",
                      name(), repeats));
    }
    batch.renews_ids = history.can_renew_ids();
    return build_.writer().work_table(Work::kChanges, history.plan_sql(batch));
  }

  void refuse_stray_end(const Value& end) const {
    if (!end.truthy()) return;
    throw runtime_error("{} has versions that end at {}, which is not the `dbt_valid_to_current` of today's config. {}",
                        name(), jinja::to_string(end), kIntact)
        .hint(fmt::format("Set that config back, or update {} of those rows to its new value.", meta_.valid_to));
  }

  Counts check_plan(const History& history, const Relation& plan) const {
    const std::string start = dialect_.quote(history.column(meta_.valid_from).name);
    const jinja::Values row =
        session_
            .lookup(fmt::format("select count(case when {0} = 1 then 1 end), count(case when {1} = 1 then 1 end), "
                                "count(case when {1} = 1 and {2} then 1 end), max({3}) from {4}",
                                History::kBegins, History::kEnds, history.is_current(start), History::kStray,
                                plan.render()))
            .at(0);
    refuse_stray_end(row[3]);
    if (row[2].as_int() > 0) {
      throw runtime_error(
          "The `updated_at` of a changed row is the value that marks a version as current, so it cannot end the one "
          "before. {}",
          kIntact)
          .hint("Give such rows a real time in the query.");
    }
    return {row[0].as_int(), row[1].as_int()};
  }

  Build& build_;
  Session& session_;
  const Dialect& dialect_;
  Strategy strategy_;
  const MetaNames& meta_;
};

}  // namespace
}  // namespace snapshot

namespace {

/// "table", or "" if there is none yet.
std::string type_of_snapshot(Build& build) {
  std::string type = build.session.type_of(build.relation);
  if (type.empty() || type == "table") return type;
  throw compilation_error("Trying to create table {}, but it currently exists as a {}.", build.relation.render(), type)
      .hint("Drop it, or give the snapshot another name.");
}

}  // namespace

SnapshotOutlook foresee_snapshot(Build& build, bool exists, bool counts) {
  exists = exists && !type_of_snapshot(build).empty();
  return snapshot::Snapshot(build, exists).foresee(exists, counts);
}

Response build_snapshot(Build& build) {
  const std::string type = type_of_snapshot(build);
  return build.run("table", [&] {
    // The strategy may ask about the query, which may need what the header makes.
    if (const std::string header = build.macro_sql("_sql_header", {}); !header.empty()) build.session.run(header);
    build.context.set("_header_has_run", true);
    snapshot::Snapshot run(build, !type.empty());
    const snapshot::Counts counts = type.empty() ? run.create() : run.extend();
    return Response{fmt::format("INSERT {}, UPDATE {}", counts.begun, counts.ended), "INSERT",
                    counts.begun + counts.ended};
  });
}

}  // namespace flowstone
