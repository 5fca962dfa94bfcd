#include "engine/dialect.h"

#include <algorithm>

namespace flowstone {

const Column* find_column(const Columns& columns, std::string_view name) {
  const auto found = std::ranges::find_if(columns, [&](const Column& c) { return equal_ignoring_case(c.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

Strings column_names(const Columns& columns) {
  Strings names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

}  // namespace flowstone
