#include "materialize/snapshot/snapshot.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.h"
#include "context/column_object.h"
#include "engine/inspector.h"
#include "jinja/ops.h"
#include "materialize/repeated_keys.h"
#include "materialize/schema_change.h"
#include "materialize/snapshot/history.h"

namespace flowstone {
namespace snapshot {
namespace {

constexpr std::string_view kIntact = "The snapshot's history is unchanged.";

/// How many keys had a version begin, and end.
struct Counts {
  std::int64_t begun = 0;
  std::int64_t ended = 0;
};

/// One run of a snapshot. With transactions, all of it is inside Build::run's. Without, the next state of the history
/// is built beside the table and swapped in.
class Snapshot {
 public:
  Snapshot(Build& build, bool exists)
      : build_(build),
        session_(build.session),
        dialect_(build.dialect),
        transactions_(build.dialect.traits().transactions),
        strategy_(read_strategy(build, exists)),
        meta_(strategy_.meta) {
    refuse_meta_names();
  }

  Counts create() {
    Counts counts;
    build_.replace("table", [&](const Relation& table) {
      counts.begun = build_.create_table(table, first_versions());
      check_engine(table);
      check_rows(table, describe(table));
    });
    return counts;
  }

  Counts extend() {
    check_engine(build_.relation);
    wait_for_clock(history());
    if (has_own_staging(build_) || has_own_merge(build_)) return is_rehearsal() ? leave() : record_by_macros();

    const Relation batch = stage();
    const Columns staged = describe(batch);
    check_rows(batch, staged);
    const Counts counts = is_rehearsal() ? leave() : record(batch, staged);
    session_.run(dialect_.drop_sql(batch));
    return counts;
  }

 private:
  std::string name() const { return build_.relation.display(); }
  Columns describe(const Relation& table) const { return dialect_.inspector().describe(session_, table.render()); }
  History history() const { return {dialect_, strategy_, build_.relation, describe(build_.relation)}; }

  std::string type_of(std::string_view expression) const {
    return dialect_.inspector()
        .describe(session_, fmt::format("(select {} as _flowstone_value)", expression))
        .at(0)
        .type;
  }

  /// Rows that are left out would pass for deleted, and what is computed from the rest for changed.
  bool is_rehearsal() const {
    const Invocation& invocation = build_.context.invocation();
    return invocation.empty || invocation.args["sample"].truthy();
  }

  Counts leave() const {
    build_.inform(fmt::format("The query sees only part of its input, so {} is left as it is.", name()));
    return {};
  }

  std::string first_versions() const {
    const std::string query = build_.context.invocation().empty
                                  ? fmt::format("select * from (\n{}\n) as emptied limit 0", build_.query())
                                  : std::string(build_.query());
    return std::string(dialect_.trim_query(build_.macro_sql("build_snapshot_table", {strategy_.fields, query})));
  }

  Relation stage() const {
    const std::string sql = first_versions();
    if (transactions_) {
      Relation batch = build_.temporary("batch");
      build_.create_table(batch, sql, true);
      return batch;
    }
    build_.macro_sql("_preamble", {sql});  // Checks the contract.
    return dialect_.stage(session_, build_.relation, sql, build_.node.config);
  }

  /// The database would rename ours, and the query's would pass for it.
  void refuse_meta_names() const {
    const Columns columns = dialect_.inspector().describe(session_, fmt::format("(\n{}\n)", build_.query()));
    Strings names = {meta_.scd_id, meta_.updated_at, meta_.valid_from, meta_.valid_to};
    if (strategy_.hard_deletes == HardDeletes::kNewRecord) names.push_back(meta_.is_deleted);
    for (const std::string& name : names) {
      if (dialect_.find_column(columns, name) == nullptr) continue;
      throw compilation_error("The query has a column {}, and the snapshot adds one of that name.", name)
          .hint("Rename it in the query, or the snapshot's with `snapshot_meta_column_names`.");
    }
  }

  void check_engine(const Relation& table) const {
    if (!transactions_) build_.context.call_macro("_check_snapshot_engine", {relation_value(table)});
  }

  /// Of the query's rows as first versions.
  void check_rows(const Relation& rows, const Columns& columns) const {
    const History versions(dialect_, strategy_, rows, columns);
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
        !session_.lookup(fmt::format("select 1 from {} where not {} limit 1", rows.render(), versions.is_current()))
             .empty()) {
      throw compilation_error("`dbt_valid_to_current` does not give the same value each time: {}", strategy_.open_end)
          .hint("Make it a constant.");
    }
    const std::string clock = type_of(strategy_.clock);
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
    const bool reads_clock =
        strategy_.hard_deletes != HardDeletes::kIgnore || !build_.node.config["updated_at"].truthy();
    const Column& start = history.column(meta_.valid_from);
    if (!reads_clock || is_rehearsal() || dialect_.family(start.type) != TypeFamily::kTimestamp) return;
    const std::string read = "select " + dialect_.to_text(strategy_.clock);
    const auto written =
        session_.lookup(fmt::format("{0} from {1} where {2} = {4} or {3} = {4} limit 1", read, build_.relation.render(),
                                    dialect_.quote(start.name), dialect_.quote(meta_.valid_to), strategy_.clock));
    for (int i = 0; i < kMostPauses && !written.empty(); ++i) {
      std::this_thread::sleep_for(kPause);
      if (!jinja::equal(session_.lookup(read).at(0).at(0), written[0][0])) return;
    }
  }

  /// Widens the table's columns as the batch needs, which changes no value. New columns are left to add.
  Fit fit(const Relation& batch, const Columns& staged) const {
    Fit fit;
    try {
      fit = fit_table(build_, batch, staged, OnSchemaChange::kAppendNewColumns);
    } catch (Error& error) {
      if (error.kind != ErrorKind::kCompilation) throw;
      throw std::move(error).hint("Cast the column in the snapshot's query, or give it another name there.");
    }
    widen_end(fit);
    for (const Column& column : fit.changes.retype) {
      build_.inform(fmt::format("Changing the type of column {} of {} to {}; no value changes.", column.name, name(),
                                column.type));
    }
    if (!fit.changes.retype.empty()) dialect_.alter_columns(session_, build_.relation, {.retype = fit.changes.retype});
    return fit;
  }

  /// A version ends when the next begins, so a finer start needs a finer end, though the batch has none to show that.
  void widen_end(Fit& fit) const {
    const Column* start = dialect_.find_column(fit.changes.retype, meta_.valid_from);
    if (start == nullptr) return;
    Column& end = fit.written.at(dialect_.find_column(fit.written, meta_.valid_to) - fit.written.data());
    const Strings wider = dialect_.inspector().wider_types(session_, end.type, start->type);
    const std::string type = wider.empty() ? dialect_.nullable(start->type) : wider.front();
    if (type == end.type) return;
    const Columns stored = describe(build_.relation);
    if (const auto value = dialect_.inspector().changed_value(session_, build_.relation,
                                                              *dialect_.find_column(stored, end.name), type)) {
      throw compilation_error("`updated_at` now needs the type {}, in which the value {} of {} would change. {}", type,
                              *value, end.name, kIntact)
          .hint("Cast it in the snapshot's query to the type that it had.");
    }
    end.type = type;
    std::erase_if(fit.changes.retype, [&](const Column& column) { return column.name == end.name; });
    fit.changes.retype.push_back(end);
  }

  Counts record(const Relation& batch, const Columns& staged) const {
    const Fit fit = this->fit(batch, staged);
    const History history = this->history();
    const Relation plan = make_plan(history, {batch.render(), staged, fit.written}, fit.changes.add);
    const Counts counts = check_plan(history, plan);
    if (transactions_ || counts.begun + counts.ended == 0) {
      add_columns(build_.relation, fit.changes.add);
      if (counts.ended > 0) session_.run(history.update_sql(plan.render()));
      if (counts.begun > 0) session_.run(history.insert_sql(plan.render(), build_.relation.render(), fit.written));
    } else {
      swap_in(history, plan, fit);
    }
    session_.run(dialect_.drop_sql(plan));
    return counts;
  }

  /// dbt's steps, of which the project has replaced some: a table of changes, and a merge of that.
  Counts record_by_macros() const {
    refuse_stray_end(session_.lookup(history().stray_sql()).at(0).at(0));
    Context& context = build_.context;
    const Value target = relation_value(build_.relation.as("table"));
    const Value made = context.call_macro("build_snapshot_staging_table", {strategy_.fields, build_.query(), target});
    const Relation staging = expect_relation(made, "build_snapshot_staging_table");
    const Columns staged = staged_columns(staging);
    add_columns(build_.relation, fit(staging, staged).changes.add);
    const jinja::Values counts = session_
                                     .lookup(
                                         "select count(case when dbt_change_type = 'insert' then 1 end), "
                                         "count(case when dbt_change_type in ('update', 'delete') then 1 end) from " +
                                         staging.render())
                                     .at(0);
    Strings names;
    for (const Column& column : staged) names.push_back(dialect_.quote(column.name));
    const std::string merge = build_.macro_sql("_merge_staged", {target, made, Value::list_of(names)});
    if (!dialect_.trim_query(merge).empty()) session_.run(merge);
    context.call_macro("post_snapshot", {made});
    return {counts[0].as_int(), counts[1].as_int()};
  }

  /// Those that the snapshot's table is to get. Joins and unions blur types in a table of changes, so only the query's
  /// own can call for a wider column.
  Columns staged_columns(const Relation& staging) const {
    const Columns stored = describe(build_.relation);
    const Columns given = dialect_.inspector().describe(session_, fmt::format("(\n{}\n)", first_versions()));
    Columns columns = describe(staging);
    std::erase_if(columns, [](const Column& column) {
      return lower(column.name) == "dbt_change_type" || lower(column.name).starts_with("dbt_unique_key");
    });
    for (Column& column : columns) {
      const Column* known = dialect_.find_column(given, column.name);
      if (known == nullptr) known = dialect_.find_column(stored, column.name);
      if (known != nullptr) column.type = known->type;
    }
    return columns;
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
    batch.hash = [&](std::string_view a, std::string_view b) {
      return build_.macro_sql("snapshot_hash_arguments", {Value::list({a, b})});
    };
    batch.renews_ids =
        dialect_.bare_type(type_of(batch.hash("1", "1"))) == dialect_.bare_type(history.column(meta_.scd_id).type);

    const std::string sql = history.plan_sql(batch);
    Relation plan = transactions_ ? build_.temporary("plan") : build_.relation.suffixed(kScratchSuffix).as("table");
    session_.run(transactions_ ? fmt::format("create temporary table {} as (\n{}\n)", plan.render(), sql)
                               : build_.macro_sql("_create_work_table", {relation_value(plan), sql}));
    return plan;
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

  void add_columns(const Relation& table, const Columns& added) const {
    if (added.empty()) return;
    build_.context.call_macro("create_columns", {relation_value(table), columns_value(added, dialect_)});
    if (!transactions_)
      build_.context.call_macro("_set_codecs", {relation_value(table), Value::list_of(column_names(added))});
  }

  /// New columns arrive with the rows: under the check strategy, their absence is what makes those rows news.
  void swap_in(const History& history, const Relation& plan, const Fit& fit) const {
    constexpr std::string_view kAnyPartitions = "\nsettings max_partitions_per_insert_block = 0";
    dialect_.rewrite(session_, build_.relation, [&](const Relation& draft, const Relation& source) {
      add_columns(draft, fit.changes.add);
      session_.run(history.copy_sql(plan.render(), source.render(), draft.render()).append(kAnyPartitions));
      session_.run(history.insert_sql(plan.render(), draft.render(), fit.written).append(kAnyPartitions));
    });
  }

  Build& build_;
  Session& session_;
  const Dialect& dialect_;
  bool transactions_;
  Strategy strategy_;
  const MetaNames& meta_;
};

}  // namespace
}  // namespace snapshot

Response build_snapshot(Build& build) {
  const std::string type = build.session.type_of(build.relation);
  if (!type.empty() && type != "table") {
    throw compilation_error("Trying to create table {}, but it currently exists as a {}.", build.relation.render(),
                            type)
        .hint("Drop it, or give the snapshot another name.");
  }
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
