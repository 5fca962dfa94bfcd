#include "materialize/unit_test/fixture.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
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
      .hint(suggest(lower(name), names));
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

Strings quoted_names(const Dialect& dialect, const Columns& columns) {
  Strings names;
  for (const Column& column : columns) names.push_back(dialect.quote(column.name));
  return names;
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

std::string name_list(const Dialect& dialect, const Columns& columns) {
  return join(quoted_names(dialect, columns), ", ");
}

}  // namespace flowstone::unit
