#include "engine/dialect.h"

#include <algorithm>

#include "base/error.h"

namespace flowstone {

const Column* Dialect::find_column(const Columns& columns, std::string_view name) const {
  const bool exact = traits().case_sensitive;
  const auto found = std::ranges::find_if(
      columns, [&](const Column& c) { return exact ? c.name == name : equal_ignoring_case(c.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

std::string Dialect::strategy_sql(std::string_view strategy, const Increment& /*increment*/) const {
  throw compilation_error("On this engine the strategy '{}' takes several steps, so no macro can give its SQL.",
                          strategy);
}

Strings column_names(const Columns& columns) {
  Strings names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

}  // namespace flowstone
