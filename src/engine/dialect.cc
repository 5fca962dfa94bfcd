#include "engine/dialect.h"

#include <algorithm>

#include "base/error.h"

namespace flowstone {

bool Dialect::same_relation(const Relation& a, const Relation& b) const {
  return same_name(a.identifier, b.identifier) && same_name(a.schema, b.schema) &&
         (!traits().databases || same_name(a.database, b.database));
}

const Column* Dialect::find_column(const Columns& columns, std::string_view name) const {
  const auto found = std::ranges::find_if(columns, [&](const Column& column) { return same_name(column.name, name); });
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
