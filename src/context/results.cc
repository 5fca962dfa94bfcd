#include "context/results.h"

#include <array>

#include "context/context.h"
#include "context/record.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

CellType cell_type(const Value& cell) {
  const std::string_view name = jinja::type_name(cell);
  if (name == "int") return CellType::kInteger;
  if (name == "bool") return CellType::kBoolean;
  if (name == "float" || name.ends_with("Decimal")) return CellType::kNumber;
  if (name.ends_with("timedelta")) return CellType::kTimeDelta;
  if (name.ends_with("date")) return CellType::kDate;
  return name.ends_with("datetime") ? CellType::kDateTime : CellType::kText;
}

/// The type of a column, after making text of the cells that a table has no type for.
CellType settle_column(std::vector<jinja::Values>& rows, std::size_t column) {
  std::optional<CellType> type;
  for (const jinja::Values& row : rows) {
    if (row[column].is_none()) continue;
    const CellType found = cell_type(row[column]);
    type = !type || type == found ? found : CellType::kText;
  }
  if (type != CellType::kText) return type.value_or(CellType::kInteger);
  for (jinja::Values& row : rows) {
    Value& cell = row[column];
    if (cell.is_none() || cell.is_string()) continue;
    cell = cell.is_list_or_tuple() || cell.is_dict() ? jinja::to_json(cell, {.lenient = true}) : jinja::to_string(cell);
  }
  return CellType::kText;
}

Value store_given(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, response, table] = args.bind("store_result", {"name", "response", "agate_table"}, 2);
  store_result(Context::of(vm), name, response, table);
  return "";
}

Value store_raw_result(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, message, code, rows, table] =
      args.bind("store_raw_result", {"name", "message", "code", "rows_affected", "agate_table"}, 1);
  store_result(Context::of(vm), name, response_value(message, code, rows), table);
  return "";
}

Value load_result(Vm& vm, const Value& /*self*/, const Args& args) {
  const Value* found = Context::of(vm).results().find_key(args.bind("load_result", {"name"})[0]);
  return found != nullptr ? *found : Value();
}

constexpr std::array<jinja::NamedMethod, 3> kFunctions = {
    {{"store_result", store_given}, {"store_raw_result", store_raw_result}, {"load_result", load_result}}};

constexpr std::array<jinja::NamedMethod, 1> kResponseMethods = {{
    {"to_dict", [](Vm&, const Value& self, const Args&) { return jinja::to_dict(record_attributes(self)); }},
}};

}  // namespace

Value result_table(QueryResult result, Events& events) { return result_table(std::move(result), {}, events); }

Value result_table(QueryResult result, Strings sql_types, Events& events) {
  TableData data{std::move(result.names), {}, std::move(result.rows), std::move(sql_types)};
  for (std::size_t column = 0; column < data.names.size(); ++column)
    data.types.push_back(settle_column(data.rows, column));
  return make_table(std::move(data), [&events](std::string_view text) {
    events.print(text.ends_with('\n') ? text.substr(0, text.size() - 1) : text);
  });
}

void store_result(Context& context, const Value& name, const Value& response, Value table) {
  if (table.is_nothing()) table = result_table({}, context.events());
  jinja::Values matrix;
  if (const TableData* data = table_data(table)) {
    for (const jinja::Values& row : data->rows) matrix.push_back(Value::tuple(row));
  }
  context.results().set_key(
      name, Value::dict({{"response", response}, {"data", Value::list(std::move(matrix))}, {"table", table}}));
}

Value response_value(const Value& message, const Value& code, const Value& rows_affected, std::string_view query_id) {
  const auto or_none = [](const Value& value) { return value.is_nothing() ? Value() : value; };
  const Value fields = Value::dict({{"_message", or_none(message)},
                                    {"code", or_none(code)},
                                    {"rows_affected", or_none(rows_affected)},
                                    {"query_id", query_id.empty() ? Value() : Value(query_id)}});
  return make_record("AdapterResponse", fields, kResponseMethods);
}

jinja::Method find_result_function(std::string_view name) { return jinja::find_method(kFunctions, name); }

}  // namespace flowstone
