#include "verify/forecast.h"

#include "context/column_object.h"
#include "engine/inspector.h"
#include "jinja/ops.h"
#include "materialize/microbatch/microbatch.h"
#include "materialize/microbatch/schedule.h"
#include "materialize/repeated_keys.h"

namespace flowstone::verify {
namespace {

const Value& predicates_of(const Value& config) {
  return config[config["predicates"].truthy() ? "predicates" : "incremental_predicates"];
}

}  // namespace

Forecast::Forecast(VerifiedModel& verified, const Store& store, const Layout& layout)
    : verified_(verified),
      db_(verified.session),
      store_(store),
      layout_(layout),
      config_(verified.model.config),
      strategy_(verified.dialect.strategy(config_)),
      key_(parse_key(verified.dialect.key(strategy_, config_), store.columns, verified.dialect)) {}

std::string Forecast::table(const std::string& expected, Strings& notes) {
  rebuilds_ = config_["full_refresh"].truthy();
  if (rebuilds_) return expected;
  if (verified_.model.is_microbatch()) return by_batches(expected);
  const Dialect& dialect = verified_.dialect;
  const std::string query = in_brackets(verified_.render(verified_.model, Mode::kAsDeployed));
  if (const std::string why = schema_obstacle(dialect, dialect.inspector().describe(db_, query), store_.columns);
      !why.empty()) {
    notes.push_back(fmt::format("No row counts as pending, since under is_incremental() {}.", why));
    return "";
  }
  const std::string batch = verified_.comparer->hold(db_, "_flowstone_batch", layout_.select_cast(query));
  if (is_empty(batch)) {
    rebuilds_ = config_["full_refresh"].is_nothing() && is_empty(verified_.build.relation.render());
    if (rebuilds_) return expected;
  }
  if (strategy_ == "merge" && !key_.empty() && !repeated_keys(db_, dialect, batch, key_).empty()) {
    notes.emplace_back("No row counts as pending: the next run will fail, since its batch has a unique_key twice.");
    return "";
  }
  return dialect.traits().transactions ? by_strategy_macro() : by_rule(batch);
}

/// Only the strategy's own SQL knows what it does. The copy has the table's name, as predicates may use that.
std::string Forecast::by_strategy_macro() {
  Build& build = verified_.build;
  Relation copy = build.temporary("");
  copy.identifier = build.relation.identifier;
  copy_ = copy.render();
  verified_.comparer->keep(db_, copy_, layout_.select_cast(store_.rows()));
  const auto own = [](const Value& value) { return value.truthy() ? jinja::deep_copy(value) : Value(); };
  const Value arguments = Value::dict({{"target_relation", relation_value(copy)},
                                       {"temp_relation", relation_value(build.temporary("batch"))},
                                       {"unique_key", own(config_["unique_key"])},
                                       {"dest_columns", columns_value(layout_.columns, build.dialect)},
                                       {"incremental_predicates", own(predicates_of(config_))}});
  db_.run(build.macro_sql(fmt::format("get_incremental_{}_sql", replace_all(strategy_, "+", "_")), {arguments}));
  return copy_;
}

/// An engine that applies batches itself has only strategies that take rows out and put the batch in.
std::string Forecast::by_rule(std::string_view batch) const {
  const Key group =
      strategy_ == "insert_overwrite" ? parse_key(config_["partition_by"], store_.columns, verified_.dialect) : key_;
  std::string replaced =
      group.empty() ? "false" : fmt::format("{0} in (select {0} from {1})", layout_.hash_of(group), batch);
  for (const std::string& predicate : text_list(predicates_of(config_), "incremental_predicates"))
    replaced += fmt::format(" and coalesce(({}\n), false)", predicate);
  return combined(replaced, batch);
}

std::string Forecast::by_batches(const std::string& expected) const {
  microbatch::Windows spans;
  for (const Window& batch : due_batches(verified_.build)) microbatch::add(spans, batch);
  const std::string time = event_time_sql(verified_.model, verified_.dialect);
  std::string due = "false";
  for (const Window& span : spans)
    due += fmt::format(" or coalesce({}, false)", verified_.dialect.within(time, span.start, span.end));
  return combined(due, fmt::format("(select * from {} where {})", expected, due));
}

/// The table with the batch in place of the rows that meet the condition.
std::string Forecast::combined(const std::string& replaced, std::string_view batch) const {
  const std::string table = store_.unmerged.empty() ? verified_.build.relation.render() : store_.unmerged;
  const Strings parts = {layout_.select_cast(fmt::format("(select * from {} where not ({}))", table, replaced)),
                         layout_.select_cast(batch)};
  return store_.imitated ? store_.imitate(db_, "_flowstone_next", parts, {})
                         : in_brackets(join(parts, "\nunion all\n"));
}

void Forecast::clear() {
  if (!copy_.empty()) db_.run("drop table temp." + std::exchange(copy_, ""));
}

bool Forecast::still_loads(const Diff& diff, const std::string& repaired) const {
  // A repair writes only to batches that are finished, and those stay so.
  if (verified_.model.is_microbatch()) return true;
  if (rebuilds_) return config_["full_refresh"].truthy();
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

bool Forecast::is_empty(std::string_view source) const {
  return db_.lookup(fmt::format("select 1 from {} limit 1", source)).empty();
}

}  // namespace flowstone::verify
