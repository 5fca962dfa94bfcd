#include "engine/column_changes.h"

#include "base/error.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

/// In dbt's words, for those who search logs. For an incremental model the "source" is the query and the "target" the
/// table. dbt-clickhouse has the two the other way round in its message for materialized views.
std::string summary(const Columns& added, const Columns& removed, const Columns& retyped, std::string_view kind) {
  const auto listed = [](const Columns& columns) {
    Strings items;
    for (const Column& column : columns) items.push_back(column.name + " " + column.type);
    return jinja::repr(Value::list_of(items));
  };
  const bool source_is_query = kind == "incremental";
  return fmt::format(
      "The source and target schemas on this {} model are out of sync, so nothing was written. Source columns not in "
      "target: {}. Target columns not in source: {}. New column types: {}.",
      replace_all(kind, "_", " "), listed(source_is_query ? added : removed), listed(source_is_query ? removed : added),
      listed(retyped));
}

Error mismatch(const Columns& added, const Columns& removed, const Columns& retyped, std::string_view kind) {
  std::string cause;
  for (const Column& column : added)
    cause += fmt::format("Schema mismatch: column {} exists in model but not in target table\n", column.name);
  for (const Column& column : removed)
    cause += fmt::format("Schema mismatch: column {} exists in target table but not in model\n", column.name);
  return Error(ErrorKind::kCompilation, cause + summary(added, removed, retyped, kind))
      .hint(
          "Do one of these:\n"
          "  - run with --full-refresh, to rebuild the table;\n"
          "  - set on_schema_change='append_new_columns', to add new columns and keep removed ones;\n"
          "  - set on_schema_change='sync_all_columns', to add new columns and drop removed ones;\n"
          "  - set on_schema_change='ignore', to write only the columns that both have.");
}

}  // namespace

Columns missing_from(Columns columns, const Columns& other, const Dialect& dialect) {
  std::erase_if(columns, [&](const Column& column) { return dialect.find_column(other, column.name) != nullptr; });
  return columns;
}

Columns shared_with(Columns columns, const Columns& other, const Dialect& dialect) {
  std::erase_if(columns, [&](const Column& column) { return dialect.find_column(other, column.name) == nullptr; });
  return columns;
}

Columns retyped_from(Columns after, const Columns& before, const Dialect& dialect) {
  std::erase_if(after, [&](const Column& column) {
    const Column* old = dialect.find_column(before, column.name);
    return old == nullptr || old->type == column.type;
  });
  return after;
}

Columns with_changes(Columns columns, const ColumnChanges& changes, const Dialect& dialect) {
  columns = missing_from(std::move(columns), changes.drop, dialect);
  for (Column& column : columns) {
    if (const Column* retyped = dialect.find_column(changes.retype, column.name)) column.type = retyped->type;
  }
  columns.insert(columns.end(), changes.add.begin(), changes.add.end());
  return columns;
}

ColumnChanges plan_columns(OnSchemaChange policy, const Columns& table, const Columns& batch, const Dialect& dialect,
                           std::string_view kind) {
  const Columns added = missing_from(batch, table, dialect);
  const Columns removed = missing_from(table, batch, dialect);
  switch (policy) {
    case OnSchemaChange::kAppendNewColumns:
      return {.add = added};
    case OnSchemaChange::kSyncAllColumns:
      return {.add = added, .drop = removed};
    case OnSchemaChange::kIgnore:
      if (added.size() < batch.size()) return {};
      break;  // No column is shared, so there is nothing to write.
    case OnSchemaChange::kFail:
      if (added.empty() && removed.empty()) return {};
      break;
  }
  throw mismatch(added, removed, retyped_from(batch, table, dialect), kind);
}

}  // namespace flowstone
