#include "testing/unit_test/unit_test.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/error.h"
#include "context/adapter.h"
#include "context/node_files.h"
#include "context/table.h"
#include "engine/inspector.h"
#include "jinja/ops.h"
#include "materialize/build.h"
#include "sql/sections.h"
#include "sql/tokens.h"
#include "testing/unit_test/difference.h"
#include "testing/unit_test/fixture.h"
#include "testing/unit_test/inputs.h"
#include "testing/unit_test/overrides.h"

namespace flowstone {
namespace {

constexpr std::string_view kExpected = "expected output";
constexpr std::string_view kSide = "actual_or_expected";

/// The model's code under the test's name and config, which is what dbt shows to the template as `model`.
Node stand_in(const Node& test, const Node& model) {
  Node node = test;
  if (const Value& version = test.fields["version"]; !version.is_nothing())
    node.name += "_v" + jinja::to_string(version);
  node.alias = node.name;
  node.database = model.database;
  node.path = test.original_file_path.substr(0, test.original_file_path.rfind('/') + 1) + node.name + ".sql";
  node.source = model.source;
  node.is_template = model.is_template;
  node.depends_on = model.depends_on;
  node.config = jinja::to_dict(test.config);
  node.config.as_dict().set("materialized", "unit");
  const Value& expected = test.fields["expect"]["rows"];
  node.config.as_dict().set("expected_rows", expected.is_list() ? expected : Value::list());
  node.config.as_dict().set("expected_sql", expected.is_list() ? Value() : expected);
  node.fields = Value::dict({{"alias", node.alias},
                             {"database", node.database},
                             {"columns", Value::dict()},
                             {"tested_node_unique_id", model.unique_id},
                             {"overrides", test.fields["overrides"]}});
  return node;
}

void allow_size(Build& build, std::size_t size) {
  build.context.call_macro("_allow_query_size", {static_cast<std::int64_t>(size)});
}

Columns describe(Build& build, std::string_view query) {
  allow_size(build, query.size());
  return build.dialect.inspector().describe(build.session, fmt::format("(\n{}\n)", query));
}

/// The views of one model write to their target by name, and each may leave columns out.
std::string union_by_name(Build& build, const Strings& queries) {
  std::vector<Columns> shapes;
  Columns all;
  for (const std::string& query : queries) {
    for (const Column& column : shapes.emplace_back(describe(build, query))) {
      if (build.dialect.find_column(all, column.name) == nullptr) all.push_back(column);
    }
  }
  Strings selects;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    Strings cells;
    for (const Column& column : all) {
      const bool is_given = build.dialect.find_column(shapes[i], column.name) != nullptr;
      cells.push_back((is_given ? "" : build.macro_sql("_empty_value", {column.type}) + " as ") +
                      build.dialect.quote(column.name));
    }
    selects.push_back(fmt::format("select {} from (\n{}\n)", join(cells, ", "), queries[i]));
  }
  return join(selects, "\nunion all\n");
}

void compile(Build& build, Node& test, const Node& model) {
  const Session::TemplateScope scope(&build.session);
  unit::Inputs inputs(build.session, test, model);
  // Overrides are for the model alone, and not for the macros that write the fixtures.
  Context context(build.session, &build.node, test.package_name);
  inputs.install(context);
  unit::apply_overrides(context, test.fields["overrides"]);
  Compiled compiled{.done = true, .body = context.render(model.code())};

  const std::string ctes = inputs.ctes(compiled.body);
  const bool has_sections = model.materialized() == "materialized_view" && !target_comment(compiled.body);
  Strings queries;
  for (const Section& section :
       has_sections ? split_sections(compiled.body) : std::vector{Section{"", compiled.body}}) {
    const std::string_view query = build.dialect.trim_query(section.sql);
    queries.push_back(ctes.empty() ? std::string(query) : prepend_ctes(query, ctes, build.dialect.traits().syntax));
  }
  compiled.code = queries.size() == 1 ? queries[0] : union_by_name(build, queries);
  compiled.path = write_node_file(build.session.runtime(), build.node, "compiled", compiled.code);
  test.compiled = build.node.compiled = std::move(compiled);
}

struct Expectation {
  Columns columns;  ///< The model's columns that are compared.
  std::string query;
};

std::string expected_by_macros(Build& build, const Columns& actual, const Value& rows) {
  const Value types = Value::dict();
  const Value quoted = Value::dict();
  for (const Column& column : actual) {
    types.as_dict().set(lower(column.name), column.type);
    quoted.as_dict().set(lower(column.name), build.dialect.quote(column.name));
  }
  return std::string(
      build.dialect.trim_query(build.macro_sql("get_expected_sql", {jinja::deep_copy(rows), types, quoted})));
}

Expectation read_expectation(Build& build, const Value& rows) {
  const Columns actual = describe(build, build.query());
  if (rows.is_list()) {
    Columns columns = unit::columns_used(actual, rows, kExpected);
    if (columns.empty()) columns = actual;
    const auto is_own = [&](std::string_view macro) {
      return has_override(build.session.runtime(), macro, build.node.package_name);
    };
    return {columns, is_own("get_expected_sql") || is_own("format_row")
                         ? expected_by_macros(build, actual, rows)
                         : unit::rows_sql(build.context, columns, rows, kExpected)};
  }
  const std::string_view query = build.dialect.trim_query(rows.as_string());
  const Columns given = describe(build, query);
  Strings cells;
  for (const Column& column : actual) {
    const Column* found = unit::column_named(given, column.name);
    if (found == nullptr) {
      throw compilation_error("The expected output lacks the column '{}', which the model gives.", column.name)
          .hint("With `format: sql`, select every column of the model.");
    }
    cells.push_back(fmt::format("{} as {}", build.dialect.quote(found->name), build.dialect.quote(column.name)));
  }
  return {actual, fmt::format("select {} from (\n{}\n) as _flowstone_given", join(cells, ", "), query)};
}

/// Of rows that each say which side they are of. The last column of that name counts, since the model may have one too.
std::string difference_in(Strings names, const unit::Rows& rows) {
  const auto found = std::find_if(names.rbegin(), names.rend(),
                                  [](const std::string& name) { return equal_ignoring_case(name, kSide); });
  if (found == names.rend()) {
    throw compilation_error("The unit test's query gave no column {}.", kSide)
        .hint("In `get_unit_test_sql`, mark each row there as 'actual' or 'expected'.");
  }
  const std::ptrdiff_t at = names.rend() - found - 1;
  names.erase(names.begin() + at);
  unit::Rows actual;
  unit::Rows expected;
  for (jinja::Values row : rows) {
    unit::Rows& side = jinja::to_string(row.at(at)) == "actual" ? actual : expected;
    row.erase(row.begin() + at);
    side.push_back(std::move(row));
  }
  return unit::difference(names, expected, actual);
}

std::string compare_with(Build& build, const Macro& materialization) {
  const Session::TemplateScope scope(&build.session);
  allow_size(build, build.query().size() + jinja::repr(build.node.config).size());
  const Value main = run_custom(build, materialization);
  const TableData* table = table_data(main["table"]);
  return table == nullptr ? difference_in({}, {}) : difference_in(table->names, table->rows);
}

std::string compare(Build& build, const Value& rows) {
  for (const bool for_this_engine : {true, false}) {
    if (const Macro* own = build.session.runtime().macros.materialization("unit", for_this_engine, true))
      return compare_with(build, *own);
  }
  const Expectation expectation = read_expectation(build, rows);
  const Value names = Value::list_of(unit::quoted_names(build.dialect, expectation.columns));
  const std::string sql = build.macro_sql("get_unit_test_sql", {build.query(), expectation.query, names});
  allow_size(build, sql.size());
  const QueryResult result = build.session.execute(sql, Fetch::kRows);
  return difference_in(result.names, result.rows);
}

UnitOutcome run(Build& build, Node& test, const Node& model) {
  if (!model.is_template) throw runtime_error("Unit tests of Python models are not supported.");
  compile(build, test, model);
  try {
    UnitOutcome outcome{{"OK"}, compare(build, test.fields["expect"]["rows"])};
    outcome.response.query_id = build.session.query_id();
    build.session.rollback();
    return outcome;
  } catch (Error& error) {
    if (error.kind == ErrorKind::kDatabase) {
      error.cause = fmt::format(
          "An error occurred during execution of unit test '{}'. There may be an error in the unit test definition: "
          "check the data types.\n{}",
          test.name, error.cause);
    }
    throw;
  }
}

}  // namespace

UnitOutcome run_unit_test(Session& session, Node& test) {
  const Node& model = *session.runtime().manifest.find(test.depends_on.at(0));
  Node node = stand_in(test, model);
  UnitOutcome outcome;
  // The session must not be left pointing at the stand-in.
  try {
    on_build(session, node, [&](Build& build) { outcome = run(build, test, model); });
  } catch (...) {
    session.start_node(&test);
    throw;
  }
  session.start_node(&test);
  return outcome;
}

}  // namespace flowstone
