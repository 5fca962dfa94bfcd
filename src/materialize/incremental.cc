#include <algorithm>

#include "base/error.h"
#include "check/check.h"
#include "compile/compile.h"
#include "context/column_object.h"
#include "engine/cluster.h"
#include "engine/inspector.h"
#include "engine/unique_key.h"
#include "engine/write_settings.h"
#include "jinja/ops.h"
#include "materialize/build.h"
#include "materialize/materialized_view/upkeep.h"
#include "materialize/microbatch/microbatch.h"
#include "materialize/null_watermark.h"
#include "materialize/repeated_keys.h"
#include "materialize/schema_change.h"
#include "materialize/table_record.h"

namespace flowstone {
namespace {

/// One run of an incremental model. With transactions, all of it is inside Build::run's.
class Incremental {
 public:
  /// Checks the configs, so that a first run finds the mistakes that would otherwise stop only the second.
  explicit Incremental(Build& build)
      : build_(build),
        session_(build.session),
        config_(build.node.config),
        policy_(parse_on_schema_change(config_["on_schema_change"])),
        strategy_(build.dialect.strategy(config_)),
        transactions_(build.dialect.traits().transactions) {
    if (transactions_ && build.context.lookup(Value::interned(macro(strategy_))).is_absent()) {
      throw compilation_error(
          "The incremental strategy '{}' is not valid for this adapter: dbt could not find an incremental strategy "
          "macro with the name \"{}\".",
          strategy_, macro(strategy_))
          .hint("Use 'delete+insert', 'append' or 'merge', or define that macro.");
    }
    text_list(config_["unique_key"], "unique_key");
    if (strategy_ == "microbatch" && key_config().truthy()) {
      throw compilation_error(
          "On this engine the strategy 'microbatch' does not support 'unique_key': a batch replaces its window of "
          "time.")
          .hint("Remove `unique_key`, or use incremental_strategy='merge'.");
    }
    if (transactions_) remote_batch_ = find_remote_batch();
  }

  std::int64_t run(TableRecord& record) {
    if (session_.type_of(build_.relation) != "table" || build_.full_refresh()) return build_whole(record);
    const auto [batch, staged] = stage();
    // Before the rows arrive, so that no kill leaves a table that has held some on record as never filled.
    if (record.was_never_filled() && (staged > 0 || has_rows())) record.note_filled();
    if (record.was_never_filled() && may_start_over()) {
      session_.run(build_.dialect.drop_sql(batch));
      return start_over(record);
    }
    const std::int64_t written = apply(batch, staged, strategy_);
    if (may_have_copied_) record.note_copied();
    found_nothing_ = staged == 0;
    session_.run(build_.dialect.drop_sql(batch));
    return written;
  }

  /// Whether run() took an increment that had no row.
  bool found_nothing() const { return found_nothing_; }

  WindowRows replace_window(const std::string& condition, bool may_shrink) {
    window_ = condition;
    const auto [batch, staged] = stage();
    const auto inside = [&](const Relation& table) {
      return session_.lookup(fmt::format("select count(*) from {} where {}", table.render(), condition))
          .at(0)
          .at(0)
          .as_int();
    };
    const std::int64_t kept = staged == 0 ? 0 : inside(batch);
    if (!may_shrink && kept < inside(build_.relation)) {
      session_.run(build_.dialect.drop_sql(batch));
      return {.left_alone = true};
    }
    // No batch would ever delete them, so each run would add them again.
    if (kept < staged)
      session_.run(fmt::format("delete from {} where not coalesce({}, false)", batch.render(), condition));
    clears_window_ = kept == 0 && !transactions_ && inside(build_.relation) > 0;
    const std::int64_t written = apply(batch, kept, strategy_);
    session_.run(build_.dialect.drop_sql(batch));
    return {written, staged - kept};
  }

 private:
  /// A work table with the query's rows, and their number.
  std::pair<Relation, std::int64_t> stage() {
    const Relation batch = transactions_ ? remote_batch_.value_or(build_.temporary("batch"))
                                         : build_.dialect.stage(session_, build_.relation, with_header(), config_);
    return {batch,
            transactions_ ? build_.create_table(batch, build_.query(), !remote_batch_) : build_.count_rows(batch)};
  }

  /// The batch's table, in a catalog that cannot read temporary ones. Its schema is made before the transaction.
  std::optional<Relation> find_remote_batch() const {
    Value batch;
    try {
      batch = build_.context.call_macro("_remote_batch", {});
    } catch (const Error& error) {
      // Another worker was making the schema at that moment.
      if (error.kind != ErrorKind::kDatabase) throw;
      session_.rollback();
      batch = build_.context.call_macro("_remote_batch", {});
    }
    return as_relation(batch) != nullptr ? std::optional(*as_relation(batch)) : std::nullopt;
  }

  std::int64_t build_whole(TableRecord& record) {
    const bool is_first = session_.type_of(build_.relation).empty();
    std::int64_t rows = 0;
    build_.replace("table", [&](const Relation& table) {
      rows = build_.create_table(table, build_.query());
      // A kill just after the swap must not leave an empty table with no record, which no later run would fill.
      if (rows == 0 && is_first && !transactions_) record.note_built(table, false);
      if (!key_config().truthy()) return;
      const Columns columns = build_.dialect.inspector().describe(session_, table.render());
      const Key key = parse_key(key_config(), columns, build_.dialect);
      // dbt builds such a table and fails on the next run, and projects whose runs are all full ones rely on that.
      if (const std::optional<Error> error = missing_key(key, columns))
        return build_.warn(fmt::format("In {}: {} The next run will fail.", build_.node.describe(), error->cause));
      refuse_repeated_keys(table, key);
    });
    record.note_built(build_.relation, rows > 0);
    return rows;
  }

  /// True as well of a table that cannot be read, such as a queue's.
  bool has_rows() const {
    try {
      return build_.count_rows(build_.relation) > 0;
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kDatabase || transactions_) throw;
      return true;
    }
  }

  bool may_start_over() const {
    const bool is_protected = config_["full_refresh"].is_bool() && !config_["full_refresh"].as_bool();
    return !is_protected && !build_.context.invocation().empty;
  }

  /// `where x > (select max(x) from this)` passes nothing while the table is empty, so it would stay so for ever. The
  /// template is told that there is no table, and so answers as on a first run.
  std::int64_t start_over(TableRecord& record) {
    session_.note(build_.relation, "");
    try {
      render_node(session_, build_.node);
    } catch (const Error&) {
      session_.note(build_.relation, "table");
      throw;
    }
    session_.note(build_.relation, "table");
    build_.context.set("_header_has_run", true);
    if (policy_ == OnSchemaChange::kFail && has_new_columns()) return build_whole(record);
    // Into the table that is there, which may have indexes, views that read it, and other writers.
    const auto [batch, staged] = stage();
    const std::int64_t written = apply(batch, staged, "append");
    if (staged > 0 || may_have_copied_) record.note_built(build_.relation, staged > 0);
    session_.run(build_.dialect.drop_sql(batch));
    return written;
  }

  /// Whether the query has a column that the table lacks, as after an edit of a model that has given no row so far.
  bool has_new_columns() const {
    const Columns stored = build_.dialect.inspector().describe(session_, build_.relation.render());
    return std::ranges::any_of(
        build_.dialect.inspector().describe(session_, fmt::format("(\n{}\n)", build_.query())),
        [&](const Column& column) { return build_.dialect.find_column(stored, column.name) == nullptr; });
  }

  std::int64_t apply(const Relation& batch, std::int64_t staged, std::string_view strategy) {
    const Columns batch_columns = build_.dialect.inspector().describe(session_, batch.render());
    const Fit fit = fit_table(build_, batch, batch_columns, policy_);
    const Key key = parse_key(key_config(), fit.written, build_.dialect);
    if (!transactions_ || strategy_ == "default" || strategy_ == "delete+insert" || strategy_ == "merge")
      check_key(batch, key, fit.written);
    refuse_repeated_keys(batch, key);
    may_have_copied_ = !fit.changes.empty() || (strategy == "legacy" && staged > 0);
    for (const Column& column : fit.changes.retype) {
      build_.inform(fmt::format("Changing the type of column {} of {} to {}; no value changes.", column.name,
                                build_.relation.display(), column.type));
    }
    if (transactions_) {
      alter(build_.relation, fit.changes);
      // A merge may delete the rows that the batch lacks, and under --empty it lacks them all.
      return staged == 0 && build_.context.invocation().empty
                 ? 0
                 : run_strategy_macro(strategy, batch, batch_columns, fit.written).value_or(staged);
    }
    const std::string chosen = prepare_views(build_, batch, fit, strategy, config_for_apply());
    // Nothing can be rolled back, so what loses nothing comes first, and dropping columns last.
    alter(build_.relation, {.add = fit.changes.add, .retype = fit.changes.retype});
    build_.context.call_macro("_set_codecs", {relation_value(holder_of(session_, build_.relation)),
                                              Value::list_of(column_names(fit.changes.add))});
    if (staged > 0 || clears_window_)
      build_.dialect.apply(session_, chosen, build_.relation, fit.written, config_for_apply());
    alter(build_.relation, {.drop = fit.changes.drop});
    return staged;
  }

  /// The config, with the settings that the writes need, and a microbatch's window as the first of its predicates.
  Value config_for_apply() const {
    Value config = jinja::to_dict(config_);
    config.as_dict().set("query_settings", write_settings(build_.query(), config_["query_settings"]));
    if (window_.empty()) return config;
    Strings predicates = text_list(config_[predicates_name()], "incremental_predicates");
    predicates.insert(predicates.begin(), window_);
    config.as_dict().set("predicates", Value::list_of(predicates));
    return config;
  }

  std::string_view predicates_name() const {
    return config_["predicates"].truthy() ? "predicates" : "incremental_predicates";
  }

  /// Returns the number of rows written, if the last statement reports one.
  std::optional<std::int64_t> run_strategy_macro(std::string_view strategy, const Relation& batch,
                                                 const Columns& batch_columns, const Columns& columns) {
    // The batch takes the table's types, so that keys are compared in one type, and a project's own strategy casts
    // nothing.
    Columns retyped = columns;
    std::erase_if(retyped, [&](const Column& column) {
      return build_.dialect.find_column(batch_columns, column.name)->type == column.type;
    });
    alter(batch, {.retype = retyped});
    const auto copy = [&](std::string_view name) {
      return config_[name].truthy() ? jinja::deep_copy(config_[name]) : Value();
    };
    const Value arguments = Value::dict({
        {"target_relation", relation_value(build_.relation.as("table"))},
        {"temp_relation", relation_value(batch)},
        {"unique_key", copy("unique_key")},
        {"dest_columns", columns_value(columns, build_.dialect)},
        {"incremental_predicates", copy(predicates_name())},
    });
    if (!window_.empty()) arguments.as_dict().set("window", window_);
    const std::int64_t written =
        session_.execute(build_.macro_sql(macro(strategy), {arguments}), Fetch::kNothing).rows_affected;
    return written >= 0 ? std::optional(written) : std::nullopt;
  }

  void alter(const Relation& table, const ColumnChanges& changes) const {
    if (!changes.empty()) build_.dialect.alter_columns(session_, table, changes);
  }

  /// Runs the model's `sql_header`, checks its contract, and gives its query.
  std::string_view with_header() const {
    if (const std::string header = build_.macro_sql("_preamble", {build_.query()}); !header.empty())
      session_.run(header);
    return build_.query();
  }

  static std::string macro(std::string_view strategy) {
    return fmt::format("get_incremental_{}_sql", replace_all(strategy, "+", "_"));
  }
  Value key_config() const { return build_.dialect.key(strategy_, config_); }

  static std::optional<Error> missing_key(const Key& key, const Columns& columns) {
    const auto part = std::ranges::find_if(key, [](const KeyPart& p) { return p.is_column() && p.reads.empty(); });
    if (part == key.end()) return std::nullopt;
    return compilation_error("The unique_key names the column {}, which is not among the columns written: {}.",
                             part->name, join(column_names(columns), ", "))
        .hint(suggest(part->name, column_names(columns)));
  }

  /// In a subquery, a name that the batch lacks would mean the table's column, and every row would match.
  void check_key(const Relation& batch, const Key& key, const Columns& columns) const {
    if (std::optional<Error> error = missing_key(key, columns)) throw std::move(*error);
    if (std::ranges::all_of(key, &KeyPart::is_column)) return;
    try {
      build_.dialect.inspector().describe(session_, fmt::format("(select {} from {})", key_sql(key), batch.render()));
    } catch (Error& error) {
      error.cause = "In the unique_key: " + error.cause;
      throw;
    }
  }

  /// A merge would insert both rows or pick one. Under delete+insert, repeats are how a whole group is replaced.
  void refuse_repeated_keys(const Relation& rows, const Key& key) const {
    if (strategy_ != "merge" || key.empty()) return;
    const std::string samples = repeated_keys(session_, build_.dialect, rows.render(), key);
    if (samples.empty()) return;
    throw runtime_error(
        "The query gives duplicate values of the unique_key, and a merge cannot tell which row to keep. Nothing was "
        "written. For example:{}",
        samples)
        .hint(
            "Keep one row for each key in the query, or use incremental_strategy='delete+insert' to replace whole "
            "groups.");
  }

  Build& build_;
  Session& session_;
  const Value& config_;
  OnSchemaChange policy_;
  std::string strategy_;
  bool transactions_;
  bool may_have_copied_ = false;
  bool found_nothing_ = false;
  std::string window_;          ///< The condition for a microbatch's rows, or "".
  bool clears_window_ = false;  ///< Whether that has no rows, but the table has some to lose.
  std::optional<Relation> remote_batch_;
};

}  // namespace

WindowRows replace_window(Build& build, const std::string& condition, bool may_shrink) {
  return Incremental(build).replace_window(condition, may_shrink);
}

Response build_incremental(Build& build) {
  Incremental incremental(build);
  check::warn_of_drift(build);
  if (build.node.is_microbatch()) return build_microbatch(build);
  TableRecord record(build);
  Response response = build.run("table", [&] {
    const std::int64_t rows = incremental.run(record);
    return Response{fmt::format("INSERT {}", rows), "INSERT", rows};
  });
  if (incremental.found_nothing()) report_null_watermark(build);
  return response;
}

}  // namespace flowstone
