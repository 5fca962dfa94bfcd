#include <algorithm>

#include "base/error.h"
#include "context/column_object.h"
#include "engine/unique_key.h"
#include "jinja/ops.h"
#include "materialize/build.h"
#include "materialize/compile.h"
#include "materialize/schema_change.h"

namespace flowstone {
namespace {

constexpr int kSampleKeys = 5;

/// One run of an incremental model. All of it is inside Build::run's transaction.
class Incremental {
 public:
  /// Checks the configs, so that a first run finds the mistakes that would otherwise stop only the second.
  explicit Incremental(Build& build)
      : build_(build),
        session_(build.session),
        config_(build.node.config),
        policy_(parse_on_schema_change(config_["on_schema_change"])),
        strategy_(config_["incremental_strategy"].truthy() ? jinja::to_string(config_["incremental_strategy"])
                                                           : "default"),
        macro_(fmt::format("get_incremental_{}_sql", replace_all(strategy_, "+", "_"))) {
    if (build.context.lookup(Value::interned(macro_)).is_absent()) {
      throw compilation_error("The incremental strategy '{}' is not valid for this adapter.", strategy_)
          .hint(fmt::format("Use 'delete+insert', 'append' or 'merge', or define the macro {}.", macro_));
    }
    text_list(config_["unique_key"], "unique_key");
  }

  std::int64_t run() {
    if (session_.type_of(build_.relation) != "table" || build_.full_refresh()) return build_whole();
    const Relation batch = build_.temporary("batch");
    const std::int64_t staged = build_.create_table(batch, build_.query(), true);
    const std::int64_t written = staged == 0 && is_stuck_empty() ? start_over() : apply(batch, staged);
    session_.run("drop table if exists " + batch.render());
    return written;
  }

 private:
  std::int64_t build_whole() {
    std::int64_t rows = 0;
    build_.replace("table", [&](const Relation& table) {
      rows = build_.create_table(table, build_.query());
      if (!key_config().truthy()) return;
      const Columns columns = build_.dialect.describe(session_, table.render());
      const Key key = parse_key(key_config(), columns, build_.dialect);
      // dbt builds such a table and fails on the next run, and projects whose runs are all full ones rely on that.
      if (const std::optional<Error> error = missing_key(key, columns))
        return build_.warn(fmt::format("In {}: {} The next run will fail.", build_.node.describe(), error->cause));
      refuse_repeated_keys(table, key);
    });
    return rows;
  }

  /// `where x > (select max(x) from this)` passes nothing while the table is empty, so it would stay so for ever.
  bool is_stuck_empty() const {
    const bool is_protected = config_["full_refresh"].is_bool() && !config_["full_refresh"].as_bool();
    if (is_protected || build_.context.invocation().empty) return false;
    return session_.lookup(fmt::format("select 1 from {} limit 1", build_.relation.render())).empty();
  }

  /// With the table gone, every way in which a template asks whether it exists gets the answer of a first run.
  std::int64_t start_over() {
    session_.drop(build_.relation);
    render_node(session_, build_.node);
    return build_whole();
  }

  std::int64_t apply(const Relation& batch, std::int64_t staged) {
    const Columns batch_columns = build_.dialect.describe(session_, batch.render());
    const Columns columns = fit_table(build_, batch, batch_columns, policy_);
    const Key key = parse_key(key_config(), columns, build_.dialect);
    if (strategy_ == "default" || strategy_ == "delete+insert" || strategy_ == "merge") check_key(batch, key, columns);
    refuse_repeated_keys(batch, key);
    // A merge may delete the rows that the batch lacks, and under --empty it lacks them all.
    if (staged == 0 && build_.context.invocation().empty) return 0;

    Relation target = build_.relation;
    target.type = "table";
    const auto copy = [&](std::string_view name) {
      return config_[name].truthy() ? jinja::deep_copy(config_[name]) : Value();
    };
    const Value arguments = Value::dict({
        {"target_relation", relation_value(target)},
        {"temp_relation", relation_value(batch)},
        {"unique_key", copy("unique_key")},
        {"dest_columns", columns_value(columns, build_.dialect)},
        {"incremental_predicates", copy(config_["predicates"].truthy() ? "predicates" : "incremental_predicates")},
    });
    const std::int64_t written = session_.execute(build_.macro_sql(macro_, {arguments}), Fetch::kNothing).rows_affected;
    return written >= 0 ? written : staged;
  }

  Value key_config() const {
    if (strategy_ == "append") return {};
    return strategy_ == "merge" ? build_.dialect.merge_key(config_) : config_["unique_key"];
  }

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
      build_.dialect.describe(session_, fmt::format("(select {} from {})", key_sql(key), batch.render()));
    } catch (Error& error) {
      error.cause = "In the unique_key: " + error.cause;
      throw;
    }
  }

  /// A merge would insert both rows or pick one. Under delete+insert, repeats are how a whole group is replaced.
  void refuse_repeated_keys(const Relation& rows, const Key& key) const {
    if (strategy_ != "merge" || key.empty()) return;
    Strings texts;
    for (const KeyPart& part : key)
      texts.push_back(fmt::format("cast({} as {})", part.sql, build_.dialect.type_name(SeedType::kText)));
    const auto repeats = session_.lookup(
        fmt::format("select count(*), {0} from {1} group by {2} having count(*) > 1 order by {2} limit {3}",
                    join(texts, ", "), rows.render(), key_sql(key), kSampleKeys));
    if (repeats.empty()) return;
    std::string samples;
    for (const jinja::Values& row : repeats) {
      Strings parts;
      for (std::size_t i = 0; i < key.size(); ++i) {
        parts.push_back(fmt::format("{} = {}", key[i].is_column() ? key[i].name : key[i].sql,
                                    row[i + 1].is_none() ? "NULL" : jinja::to_string(row[i + 1])));
      }
      samples += fmt::format("\n  {} ({} rows)", join(parts, ", "), row[0].as_int());
    }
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
  std::string macro_;
};

}  // namespace

Response build_incremental(Build& build) {
  Incremental incremental(build);
  return build.run("table", [&] {
    const std::int64_t rows = incremental.run();
    return Response{fmt::format("INSERT {}", rows), "INSERT", rows};
  });
}

}  // namespace flowstone
