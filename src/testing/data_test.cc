#include "testing/data_test.h"

#include <optional>

#include "base/error.h"
#include "context/results.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"
#include "materialize/build.h"
#include "materialize/maintained.h"
#include "materialize/test.h"

namespace flowstone {
namespace {

bool is_true(const Value& cell) {
  return cell.is_string() ? equal_ignoring_case(cell.as_string(), "true") : cell.truthy();
}

TestOutcome read_outcome(const Value& table, const Node& node) {
  const TableData* data = table_data(table);
  const std::string calc = ModelConfig(node).test.fail_calc;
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

TestOutcome run_data_test(Session& session, Node& node) {
  TestOutcome outcome;
  on_build(session, node, [&](Build& build) {
    if (const Macro* custom = find_custom(session.runtime(), node)) {
      outcome = read_outcome(run_custom(build, *custom)["table"], node);
      return session.commit();
    }
    const std::string sql = prepare_builtin_test(build);
    const auto passes = [&] {
      outcome = read_outcome(result_table(session.execute(sql, Fetch::kRows), build.events()), node);
      return !outcome.should_warn && !outcome.should_error;
    };
    if (has_passed(build, sql, passes)) outcome.response = {std::string(kUnchanged), std::string(kUnchanged)};
    session.commit();
  });
  return outcome;
}

std::string failures_query(Session& session, Node& node) {
  Build build(session, node);
  return limited_query(build);
}

void store_failures(Session& session, Node& node, std::string_view type, const std::string& query) {
  on_build(session, node, [&](Build& build) { save_failures(build, type, query); });
}

CarriedFailures::CarriedFailures(Session& session, const std::string& source)
    : columns_(session.inspector().describe(session, source)) {
  Strings cells;
  for (const Column& column : columns_)
    cells.push_back(session.dialect().to_text(session.dialect().quote(column.name)));
  rows_ = session.lookup(fmt::format("select {} from {}", join(cells, ", "), source));
}

void CarriedFailures::store(Session& session, Node& node) const {
  const Dialect& dialect = session.dialect();
  Strings names;
  Strings cells;
  for (const Column& column : columns_) {
    names.push_back(fmt::format("c{}", names.size()));
    cells.push_back(fmt::format("{} as {}", dialect.parse_cell(names.back(), column.type), dialect.quote(column.name)));
  }
  on_build(session, node, [&](Build& build) {
    const Relation text = dialect.text_table(session, nullptr, names);
    session.connection().append(text, [&](const auto& add) {
      std::vector<std::optional<std::string_view>> texts;
      for (const jinja::Values& row : rows_) {
        texts.clear();
        for (const Value& cell : row) texts.push_back(cell.is_none() ? std::nullopt : std::optional(cell.as_string()));
        add(texts);
      }
    });
    save_failures(build, "table", fmt::format("select {} from {}", join(cells, ", "), text.render()));
  });
}

}  // namespace flowstone
