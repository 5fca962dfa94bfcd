#include "testing/unit_test/fixture.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "base/error.h"
#include "context/session.h"
#include "jinja/ops.h"

namespace flowstone::unit {
namespace {

std::size_t position_of(const Columns& columns, const Value& key, std::string_view owner) {
  if (key.is_none()) {
    throw compilation_error("A row of the unit test fixture for {} has more cells than the header has names.", owner)
        .hint("Put a cell that holds a comma in double quotes.");
  }
  const std::string name = jinja::to_string(key);
  if (const Column* column = column_named(columns, name)) return column - columns.data();
  Strings names;
  for (const Column& column : columns) names.push_back(lower(column.name));
  throw compilation_error("Invalid column name: '{0}' in unit test fixture for {1}.\nAccepted columns for {1} are: {2}",
                          lower(name), owner, jinja::repr(Value::list_of(names)))
      .hint(name.find_first_of(";\t") != std::string::npos || trim(name) != name
                ? "Separate the cells of a CSV fixture with commas alone, and no spaces."
                : suggest(lower(name), names));
}

std::string literal_of(Context& context, const Value& cell, std::string_view type) {
  if (cell.is_none()) return "null";
  if (cell.is_bool() || cell.is_int() || (cell.is_float() && std::isfinite(cell.as_float())))
    return lower(jinja::to_string(cell));
  if (!cell.is_list() && !cell.is_dict()) return context.session()->dialect().literal(jinja::to_string(cell));
  return jinja::to_string(context.call_macro("_value_literal", {jinja::deep_copy(cell), type}));
}

std::string cell_sql(Context& context, const Value& cell, const Column& column) {
  std::string literal = literal_of(context, cell, column.type);
  if (context.session()->dialect().family(column.type) == TypeFamily::kNull) return literal;
  return std::string(trim(jinja::to_string(context.call_macro("safe_cast", {literal, column.type}))));
}

/// `safe_cast` makes NULL of text that does not fit its column, and a NULL on both sides would match.
void mention_lost_values(Context& context, const Columns& columns, const Value& rows, std::string_view owner) {
  constexpr std::size_t kShown = 5;
  const Dialect& dialect = context.session()->dialect();
  std::set<std::pair<std::size_t, std::string_view>> texts;
  for (const Value& row : rows.as_list()) {
    for (const auto& cell : row.as_dict()) {
      const std::size_t position = position_of(columns, cell.key, owner);
      if (!cell.value.is_string() || dialect.family(columns[position].type) == TypeFamily::kText) continue;
      const std::string_view text = trim(cell.value.as_string());
      if (!text.empty() && !equal_ignoring_case(text, "null")) texts.emplace(position, cell.value.as_string());
    }
  }
  jinja::Values probes;
  for (const auto& [position, text] : texts) {
    const Column& column = columns[position];
    probes.push_back(Value::list({dialect.literal(fmt::format("'{}' in {} ({})", text, column.name, column.type)),
                                  fmt::format("({}) is null", cell_sql(context, text, column))}));
  }
  if (probes.empty()) return;
  const std::string sql =
      fmt::format("select cell from (\n{}\n) as probes where lost limit {}",
                  jinja::to_string(context.call_macro("_rows_query",
                                                      {Value::list({"cell", "lost"}), Value::list(std::move(probes))})),
                  kShown);
  context.call_macro("_allow_query_size", {static_cast<std::int64_t>(sql.size())});
  Strings lost;
  try {
    for (const jinja::Values& row : context.session()->lookup(sql)) lost.push_back(jinja::to_string(row.at(0)));
  } catch (const Error& error) {
    // The test's own query has the same casts, and reports it.
    if (error.kind != ErrorKind::kDatabase) throw;
  }
  if (lost.empty()) return;
  // No warning that --warn-error could raise, since dbt runs such a test.
  context.events().emit(
      {"AdapterEventWarning", Level::kWarn,
       fmt::format("In the unit test fixture for {}, values that do not fit their types are NULL: {}.", owner,
                   join(lost, ", ")),
       context.node()});
}

}  // namespace

const Column* column_named(const Columns& columns, std::string_view name) {
  auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end())
    found = std::ranges::find_if(columns, [&](const Column& column) { return equal_ignoring_case(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

Columns columns_used(const Columns& columns, const Value& rows, std::string_view owner) {
  std::vector<bool> named(columns.size());
  for (const Value& row : rows.as_list()) {
    for (const auto& cell : row.as_dict()) named[position_of(columns, cell.key, owner)] = true;
  }
  Columns used;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (named[i]) used.push_back(columns[i]);
  }
  return used;
}

std::string rows_sql(Context& context, const Columns& columns, const Value& rows, std::string_view owner) {
  mention_lost_values(context, columns, rows, owner);
  Strings blanks;
  for (const Column& column : columns) blanks.push_back(cell_sql(context, {}, column));
  jinja::Values lines;
  for (const Value& row : rows.as_list()) {
    Strings cells = blanks;
    for (const auto& cell : row.as_dict()) {
      const std::size_t position = position_of(columns, cell.key, owner);
      cells[position] = cell_sql(context, cell.value, columns[position]);
    }
    lines.push_back(Value::list_of(cells));
  }
  const bool is_empty = lines.empty();
  if (is_empty) lines.push_back(Value::list_of(blanks));
  const Value names = Value::list_of(quoted_names(context.session()->dialect(), columns));
  return jinja::to_string(context.call_macro("_rows_query", {names, Value::list(std::move(lines))})) +
         (is_empty ? " limit 0" : "");
}

Strings quoted_names(const Dialect& dialect, const Columns& columns) {
  Strings names;
  for (const Column& column : columns) names.push_back(dialect.quote(column.name));
  return names;
}

}  // namespace flowstone::unit
