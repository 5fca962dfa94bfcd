#include "engine/edits.h"

#include <fmt/core.h>

namespace flowstone {

std::string quoted_names(const Columns& columns, const Dialect& dialect) {
  Strings names;
  for (const Column& column : columns) names.push_back(dialect.quote(column.name));
  return join(names, ", ");
}

std::string with_types(std::string_view source, const Columns& retyped, const Dialect& dialect) {
  if (retyped.empty()) return std::string(source);
  Strings casts;
  for (const Column& column : retyped)
    casts.push_back(fmt::format("cast({0} as {1}) as {0}", dialect.quote(column.name), column.type));
  return fmt::format("(select * replace ({}) from {})", join(casts, ", "), source);
}

Strings edit_statements(const Edits& edits, const Columns& columns, const Dialect& dialect) {
  const std::string table = edits.target.render();
  Strings statements;
  if (!edits.removed.empty())
    statements.push_back(fmt::format("delete from {} where {} in ({})", table, edits.identity, edits.removed));
  if (const std::optional<Amendment>& amended = edits.amended) {
    Strings conditions = {amended->condition};
    for (const std::string& part : amended->key)
      conditions.push_back(fmt::format("{} is not distinct from _flowstone_key_{}", part, conditions.size()));
    statements.push_back(fmt::format("update {} set {} = _flowstone_value\nfrom (\n{}\n) as amended\nwhere {}", table,
                                     dialect.quote(amended->column), amended->values, join(conditions, " and ")));
  }
  for (const std::string& query : edits.added)
    statements.push_back(fmt::format("insert into {} ({})\n{}", table, quoted_names(columns, dialect), query));
  return statements;
}

}  // namespace flowstone
