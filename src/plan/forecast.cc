#include "plan/forecast.h"

#include <algorithm>
#include <array>

namespace flowstone::plan {
namespace {

Value columns_value(const Columns& columns) {
  Value list = Value::list();
  for (const Column& column : columns)
    list.as_list().push_back(Value::dict({{"name", column.name}, {"type", column.type}}));
  return list;
}

Value changes_value(const Forecast& forecast) {
  const Value retyped = columns_value(forecast.changes.retype);
  for (const Value& column : retyped.as_list()) {
    const auto is_it = [&](const Column& old) { return equal_ignoring_case(old.name, column["name"].as_string()); };
    column.as_dict().set("old_type", std::ranges::find_if(forecast.stored, is_it)->type);
  }
  return Value::dict({{"added", columns_value(forecast.changes.add)},
                      {"removed", columns_value(forecast.changes.drop)},
                      {"retyped", retyped}});
}

Value diff_value(const std::optional<RowChanges>& diff) {
  if (!diff) return {};
  const Value columns = Value::dict();
  for (const auto& [name, rows] : diff->columns) columns.as_dict().set(name, rows);
  const Value examples =
      Value::dict({{"added", Value::list()}, {"removed", Value::list()}, {"changed", Value::list()}});
  for (const auto& [kind, row] : diff->examples) examples[kind].as_list().emplace_back(row);
  return Value::dict({{"added", diff->added},
                      {"removed", diff->removed},
                      {"changed", diff->changed},
                      {"key", Value::list_of(diff->key)},
                      {"columns", columns},
                      {"examples", examples}});
}

Value error_value(const std::optional<Error>& error) {
  if (!error) return {};
  return Value::dict({{"message", error->render()},
                      {"path", error->place.path},
                      {"line", error->place.line > 0 ? Value(error->place.line) : Value()}});
}

}  // namespace

std::string_view action_name(Action action) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"unchanged", "patch", "increment", "rebuild", "create", "stop"});
  return kNames.at(static_cast<std::size_t>(action));
}

Value forecast_value(const Forecast& forecast) {
  const Node& node = *forecast.node;
  return Value::dict({{"unique_id", node.unique_id},
                      {"action", action_name(forecast.action)},
                      {"reason", forecast.reason},
                      {"resource_type", resource_type_name(node.type)},
                      {"materialized", node.materialized()},
                      {"columns", changes_value(forecast)},
                      {"keeps_old_logic", forecast.keeps_old_logic},
                      {"steps", Value::list_of(forecast.steps)},
                      {"notes", Value::list_of(forecast.notes)},
                      {"error", error_value(forecast.error)},
                      {"blocked_by", forecast.blocked_by != nullptr ? Value(forecast.blocked_by->unique_id) : Value()},
                      {"diff", diff_value(forecast.diff)},
                      {"full_refresh_diff", diff_value(forecast.full_refresh_diff)}});
}

}  // namespace flowstone::plan
