#include <fmt/core.h>

#include <algorithm>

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

/// As delete+insert, but a row that would come back with the same pinned columns is updated in its place. `doomed` is
/// the condition for the rows that the strategy deletes.
std::string keeping_pinned_rows(const Increment& increment, const std::string& target, const std::string& doomed) {
  Strings renamed;
  Strings agreements;
  Strings assignments;
  Strings referenced;
  for (const Column& column : increment.columns) {
    const std::string own = fmt::format("_flowstone_new_{}", renamed.size() + 1);
    renamed.push_back(fmt::format("{} as {}", quote(column.name), own));
    const std::string agrees = agreement(increment, column, quote(column.name), own);
    agrees.empty() ? assignments.push_back(fmt::format("{} = {}", quote(column.name), own))
                   : agreements.push_back(agrees);
    if (std::ranges::count(increment.pinned.referenced, lower(column.name)) > 0) referenced.push_back(own);
  }
  const std::string batch = fmt::format("(select {} from {})", join(renamed, ", "), increment.batch);
  const std::string same = join(agreements, " and ");
  // A key that the batch has twice is inserted once more, and so fails as it would have.
  std::string sql = fmt::format(
      "delete from {0}\nwhere {1}\nand not exists (select 1 from {2} where {3});\n\n"
      "insert into {4} ({5})\nselect * from {2}\nqualify row_number() over (partition by {6}) > 1\n"
      "or not exists (select 1 from {0} where {3} and {1})",
      target, doomed, batch, same, increment.target, column_list(increment.columns), join(referenced, ", "));
  if (assignments.empty()) return sql;
  return sql + fmt::format(";\n\nupdate {} set {}\nfrom {}\nwhere {}", increment.target, join(assignments, ", "), batch,
                           same);
}

}  // namespace

std::string agreement(const Increment& increment, const Column& column, std::string_view stored,
                      std::string_view given) {
  const std::string name = lower(column.name);
  if (std::ranges::count(increment.pinned.referenced, name) > 0) return fmt::format("{} = {}", stored, given);
  if (std::ranges::count(increment.pinned.others, name) == 0) return "";
  return fmt::format("{} is not distinct from {}", stored, given);
}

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
  std::string doomed = fmt::format("exists (\n  select 1 from (select {} from {})\n  where {}\n)", join(selected, ", "),
                                   increment.batch, join(matches, "\n    and "));
  for (const std::string& predicate : increment.predicates) doomed += fmt::format("\nand ({}\n)", predicate);
  const std::string target = increment.target + target_alias(increment.predicates);
  const auto is_written = [&](const std::string& name) {
    return dialect.find_column(increment.columns, name) != nullptr;
  };
  if (!increment.pinned.referenced.empty() && std::ranges::all_of(increment.pinned.referenced, is_written))
    return keeping_pinned_rows(increment, target, doomed);
  return fmt::format("delete from {}\nwhere {};\n\n{}", target, doomed, append_sql(increment));
}

}  // namespace flowstone::duckdb
