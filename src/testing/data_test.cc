#include <array>

#include "base/error.h"
#include "context/results.h"
#include "jinja/ops.h"
#include "materialize/build.h"

namespace flowstone {
namespace {

/// Saves the failing rows, and gives the query that reads them back.
std::string store_failures(Build& build, const std::string& sql) {
  const Value& configured = build.node.config["store_failures_as"];
  const std::string type = configured.is_nothing() ? "table" : jinja::to_string(configured);
  if (type != "table" && type != "view") {
    throw compilation_error(
        "'{}' is not a valid value for `store_failures_as`. Accepted values are: ['ephemeral', 'table', 'view']", type);
  }
  build.session.begin();
  build.replace(type, [&](const Relation& relation) {
    if (type == "view") return build.create_view(relation, sql);
    build.create_table(relation, sql);
  });
  build.session.note(build.relation, type);
  build.session.commit();
  return "select * from " + build.relation.render();
}

bool is_true(const Value& cell) {
  return cell.is_string() ? equal_ignoring_case(cell.as_string(), "true") : cell.truthy();
}

TestOutcome read_outcome(const Value& table, const Node& node) {
  const TableData* data = table_data(table);
  const std::string calc = jinja::to_string(node.config["fail_calc"]);
  if (data == nullptr || data->rows.size() != 1 || data->names.size() != 3) {
    throw runtime_error("A test must give one row of three columns, but this gave {}.",
                        count_of(data != nullptr ? data->rows.size() : 0, "row"))
        .hint(fmt::format("`fail_calc` is `{}`: it must be an aggregate, such as count(*).", calc));
  }
  const Value& count = data->rows[0][0];
  Value failures = count.is_object() ? count.as_object().to_int() : count;
  if (!failures.is_int()) {
    throw runtime_error("`fail_calc` must give a number of failures, but `{}` gave {}.", calc, jinja::repr(count))
        .hint(count.is_none() ? fmt::format("Write coalesce({}, 0).", calc) : "");
  }
  return {{"OK"}, failures.as_int(), is_true(data->rows[0][1]), is_true(data->rows[0][2])};
}

}  // namespace

Value run_builtin_test(Build& build) {
  const Value& config = build.node.config;
  std::string sql(build.query());
  if (!config["limit"].is_nothing()) sql = build.macro_sql("get_limit_subquery_sql", {sql, config["limit"]});
  if (build.context.call_macro("should_store_failures", {}).truthy()) {
    sql = store_failures(build, sql);
  } else if (config["sql_header"].truthy()) {
    build.session.run(jinja::to_string(config["sql_header"]));
  }
  const std::string test =
      build.macro_sql("get_test_sql", {sql, config["fail_calc"], config["warn_if"], config["error_if"], {}});
  return result_table(build.session.execute(test, Fetch::kRows), build.context.events());
}

TestOutcome run_data_test(Session& session, Node& node) {
  TestOutcome outcome;
  on_build(session, node, [&](Build& build) {
    const Macro* custom = find_custom(session.runtime(), node);
    outcome = read_outcome(custom != nullptr ? run_custom(build, *custom)["table"] : run_builtin_test(build), node);
    session.commit();
  });
  return outcome;
}

}  // namespace flowstone
