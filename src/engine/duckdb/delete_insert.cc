#include <fmt/core.h>

#include "engine/duckdb/dialect.h"
#include "engine/duckdb/strategies.h"
#include "engine/unique_key.h"

namespace flowstone::duckdb {
namespace {

/// Predicates name the table by its own name or by one of dbt's aliases, and an alias would hide the name.
std::string target_alias(const Strings& predicates) {
  const std::string text = upper(join(predicates, " "));
  for (const std::string_view alias : {"DBT_INCREMENTAL_TARGET", "DBT_INTERNAL_DEST"}) {
    if (contains(text, alias)) return fmt::format(" as {}", alias);
  }
  return "";
}

}  // namespace

std::string column_list(const Columns& columns, std::string_view prefix) {
  Strings names;
  for (const Column& column : columns) names.push_back(std::string(prefix) + quote(column.name));
  return join(names, ", ");
}

std::string append_sql(const Increment& increment) {
  return fmt::format("insert into {0} ({1})\nselect {1} from {2}", increment.target, column_list(increment.columns),
                     increment.batch);
}

std::string delete_insert_sql(const Increment& increment, const Dialect& dialect) {
  const Key key = parse_key(increment.unique_key, increment.columns, dialect);
  if (key.empty()) return append_sql(increment);
  // The subquery shows only its own names for the key, so the same unqualified text means the table's columns outside
  // it.
  Strings selected;
  Strings matches;
  for (std::size_t i = 0; i < key.size(); ++i) {
    selected.push_back(fmt::format("{} as _flowstone_key_{}", key[i].sql, i + 1));
    matches.push_back(fmt::format("_flowstone_key_{} is not distinct from {}", i + 1, key[i].sql));
  }
  std::string sql = fmt::format("delete from {}{}\nwhere exists (\n  select 1 from (select {} from {})\n  where {}\n)",
                                increment.target, target_alias(increment.predicates), join(selected, ", "),
                                increment.batch, join(matches, "\n    and "));
  for (const std::string& predicate : increment.predicates) sql += fmt::format("\nand ({}\n)", predicate);
  return sql + ";\n\n" + append_sql(increment);
}

}  // namespace flowstone::duckdb
