#include "engine/clickhouse/views/columns.h"

#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/views/joins.h"
#include "engine/clickhouse/views/model.h"
#include "engine/clickhouse/views/rehearsal.h"
#include "engine/clickhouse/views/widening.h"
#include "engine/column_changes.h"
#include "engine/inspector.h"
#include "manifest/model_config.h"
#include "manifest/views.h"

namespace flowstone::clickhouse::views {
namespace {

/// A contract's types are known in the server's spelling only once a table has them.
Columns declared_columns(Server& server) {
  NodeBuild& build = server.build;
  if (!build.config().enforces_contract || server.rehearsal != nullptr)
    return server.describe(
        under_settings(build.query(), is_view_model(build.node) ? view_settings(server, build.node) : ""));
  const Relation sample = server.relation(work_name(name_of(build.node), "fill")).as("table");
  server.db.run(build.macro_sql("create_empty_table", {server.build.value_of(sample), build.query()}));
  Columns columns = server.db.describe(sample);
  server.db.run(server.dialect.drop_sql(sample));
  return columns;
}

/// The type of the values in a `SimpleAggregateFunction(f, T)`; any other type as it is.
std::string value_type(const std::string& type) {
  if (!type.starts_with("SimpleAggregateFunction(")) return type;
  const std::size_t open = type.find('(') + 1;
  return split_list(std::string_view(type).substr(open, type.size() - open - 1), SqlSyntax::kBackslashes).back();
}

/// There is no batch to judge by, since the rows have yet to arrive. So the column must hold any value of the new type.
std::optional<Column> widened(Server& server, const Column& old, const Column& fresh, OnSchemaChange policy) {
  if (holds_type(server, old.type, fresh.type)) return std::nullopt;

  const std::string difference =
      fmt::format("column {} is {} in the target table and {} in the model", old.name, old.type, fresh.type);
  if (policy == OnSchemaChange::kIgnore) {
    server.build.warn(
        fmt::format("In {}: {}, so ClickHouse will convert its values.", server.build.node.describe(), difference));
    return std::nullopt;
  }
  if (policy != OnSchemaChange::kFail) {
    if (std::optional<Column> wider = wider_column(server, server.build.relation, old, fresh.type)) return wider;
  }
  throw compilation_error("Type mismatch: {}. The model and its table are out of sync, so nothing was written.",
                          difference)
      .hint(fmt::format(
          "Cast {} to {} in the model, or run with --full-refresh{}.", old.name, old.type,
          policy == OnSchemaChange::kFail ? ", or set on_schema_change='append_new_columns' to widen the column" : ""));
}

ColumnChanges plan_changes(Server& server, OnSchemaChange policy) {
  const Columns held = server.db.describe(server.build.relation);
  const Columns declared = declared_columns(server);
  ColumnChanges changes = plan_columns(policy, held, declared, server.dialect, server.build.node.materialized());
  for (const Column& old : held) {
    const Column* fresh = server.dialect.find_column(declared, old.name);
    if (const auto wider = fresh != nullptr ? widened(server, old, *fresh, policy) : std::nullopt)
      changes.retype.push_back(*wider);
  }
  return changes;
}

}  // namespace

void conform_table(Server& server, std::string_view setting, const std::function<void()>& meanwhile) {
  const ModelConfig& config = server.build.config();
  const OnSchemaChange policy = setting == "on_schema_change"
                                    ? *config.on_schema_change
                                    : config.view.on_schema_change->value_or(OnSchemaChange::kFail);
  ColumnChanges changes;
  try {
    changes = plan_changes(server, policy);
  } catch (Error& error) {
    if (error.kind != ErrorKind::kCompilation) throw;
    error.cause = replace_all(error.cause, "on_schema_change", setting);
    error.next_step = replace_all(error.next_step, "on_schema_change", setting);
    throw;
  }
  protect_joins(server, name_of(server.build.node), changes.drop);
  if (Rehearsal* rehearsal = server.rehearsal) {
    const Relation& table = server.build.relation;
    rehearsal->columns = with_changes(server.db.describe(table), changes, server.dialect);
    if (!changes.empty()) rehearsal->steps.push_back(fmt::format("Alter the columns of {}.", table.display()));
    return meanwhile();
  }
  widen_below(server, name_of(server.build.node), changes.retype);
  for (const Column& column : changes.retype) {
    if (retype_in_place(server, server.build.relation, column)) continue;
    throw runtime_error("The column {} of {} is in a key, so it cannot become {} in place.", column.name,
                        server.build.relation.display(), column.type)
        .hint("Run with --full-refresh to change the type of a key column.");
  }
  server.dialect.alter_columns(server.db, server.build.relation, {.add = changes.add});
  meanwhile();
  server.dialect.alter_columns(server.db, server.build.relation, {.drop = changes.drop});
  if (!changes.empty()) server.forget();
}

bool holds_type(Server& server, const std::string& held, const std::string& given) {
  if (value_type(held) == value_type(given)) return true;
  const Strings wider = server.dialect.inspector().wider_types(server.db, value_type(held), value_type(given));
  return !wider.empty() && wider.front() == value_type(held);
}

std::optional<Column> wider_column(Server& server, const Relation& table, const Column& old, const std::string& given) {
  if (value_type(old.type) != old.type) return std::nullopt;
  for (const std::string& type : server.dialect.inspector().wider_types(server.db, old.type, value_type(given))) {
    if (!server.dialect.inspector().changed_value(server.db, table, old, type)) return Column{old.name, type};
  }
  return std::nullopt;
}

bool retype_in_place(Server& server, const Relation& table, const Column& column) {
  server.build.inform(fmt::format("Changing the type of column {} of {} to {}; no value changes.", column.name,
                                  table.display(), column.type));
  try {
    server.db.run(fmt::format("alter table {} modify column {} {}", table.render(), quote(column.name), column.type));
  } catch (const Error& error) {
    if (!has_code(error, kAlterOfColumnForbidden) && !contains(error.cause, "allow_nullable_key")) throw;
    return false;
  }
  server.forget();
  return true;
}

void check_columns(Server& server, const View& view, const TableName& target, std::string_view hint) {
  const bool is_rehearsed = server.rehearsal != nullptr && !server.rehearsal->columns.empty();
  const Columns held = is_rehearsed ? server.rehearsal->columns : server.db.describe(target.sql());
  for (const Column& column : server.describe(view.query)) {
    if (server.dialect.find_column(held, column.name) != nullptr) continue;
    throw compilation_error(
        "Schema mismatch: the view {} gives the column {}, which {} lacks. They are out of sync, so the view was not "
        "changed.",
        view.name.display(), column.name, target.display())
        .hint(std::string(hint));
  }
}

}  // namespace flowstone::clickhouse::views
