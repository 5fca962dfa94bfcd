#include "materialize/materialized_view/columns.h"

#include "engine/server_codes.h"
#include "manifest/views.h"
#include "materialize/materialized_view/model.h"
#include "materialize/materialized_view/widening.h"
#include "materialize/schema_change.h"

namespace flowstone::views {
namespace {

constexpr int kAlterOfColumnForbidden = 524;

/// A contract's types are known in the server's spelling only once a table has them.
Columns declared_columns(Site& site) {
  Build& build = site.build;
  if (!build.node.config["contract"]["enforced"].truthy())
    return site.describe(
        under_settings(build.query(), is_view_model(build.node) ? view_settings(site, build.node) : ""));
  const Relation sample = site.relation(work_name(name_of(build.node), "fill")).as("table");
  site.db.run(build.macro_sql("create_empty_table", {relation_value(sample), build.query()}));
  Columns columns = site.dialect.describe(site.db, sample.render());
  site.db.run(site.dialect.drop_sql(sample));
  return columns;
}

/// The type of the values in a `SimpleAggregateFunction(f, T)`; any other type as it is.
std::string value_type(const std::string& type) {
  if (!type.starts_with("SimpleAggregateFunction(")) return type;
  const std::size_t open = type.find('(') + 1;
  return split_list(std::string_view(type).substr(open, type.size() - open - 1), SqlSyntax::kBackslashes).back();
}

/// There is no batch to judge by, since the rows have yet to arrive. So the column must hold any value of the new type.
std::optional<Column> widened(Site& site, const Column& old, const Column& fresh, OnSchemaChange policy) {
  if (holds_type(site, old.type, fresh.type)) return std::nullopt;

  const std::string difference =
      fmt::format("column {} is {} in the target table and {} in the model", old.name, old.type, fresh.type);
  if (policy == OnSchemaChange::kIgnore) {
    site.build.warn(
        fmt::format("In {}: {}, so ClickHouse will convert its values.", site.build.node.describe(), difference));
    return std::nullopt;
  }
  if (policy != OnSchemaChange::kFail) {
    if (std::optional<Column> wider = wider_column(site, site.build.relation, old, fresh.type)) return wider;
  }
  throw compilation_error("Type mismatch: {}. The model and its table are out of sync, so nothing was written.",
                          difference)
      .hint(fmt::format(
          "Cast {} to {} in the model, or run with --full-refresh{}.", old.name, old.type,
          policy == OnSchemaChange::kFail ? ", or set on_schema_change='append_new_columns' to widen the column" : ""));
}

ColumnChanges plan_changes(Site& site, OnSchemaChange policy) {
  const Columns held = site.dialect.describe(site.db, site.build.relation.render());
  const Columns declared = declared_columns(site);
  ColumnChanges changes = plan_columns(policy, held, declared, site.dialect, site.build.node.materialized());
  for (const Column& old : held) {
    const Column* fresh = site.dialect.find_column(declared, old.name);
    if (const auto wider = fresh != nullptr ? widened(site, old, *fresh, policy) : std::nullopt)
      changes.retype.push_back(*wider);
  }
  return changes;
}

}  // namespace

void conform_table(Site& site, std::string_view setting, const std::function<void()>& meanwhile) {
  ColumnChanges changes;
  try {
    changes = plan_changes(site, parse_on_schema_change(site.build.node.config[setting]));
  } catch (Error& error) {
    if (error.kind != ErrorKind::kCompilation) throw;
    error.cause = replace_all(error.cause, "on_schema_change", setting);
    error.next_step = replace_all(error.next_step, "on_schema_change", setting);
    throw;
  }
  widen_below(site, name_of(site.build.node), changes.retype);
  for (const Column& column : changes.retype) {
    if (retype_in_place(site, site.build.relation, column)) continue;
    throw runtime_error("The column {} of {} is in a key, so it cannot become {} in place.", column.name,
                        site.build.relation.display(), column.type)
        .hint("Run with --full-refresh to change the type of a key column.");
  }
  site.dialect.alter_columns(site.db, site.build.relation, {.add = changes.add});
  meanwhile();
  site.dialect.alter_columns(site.db, site.build.relation, {.drop = changes.drop});
  if (!changes.empty()) site.forget();
}

bool holds_type(Site& site, const std::string& held, const std::string& given) {
  if (value_type(held) == value_type(given)) return true;
  const Strings wider = site.dialect.wider_types(site.db, value_type(held), value_type(given));
  return !wider.empty() && wider.front() == value_type(held);
}

std::optional<Column> wider_column(Site& site, const Relation& table, const Column& old, const std::string& given) {
  if (value_type(old.type) != old.type) return std::nullopt;
  for (const std::string& type : site.dialect.wider_types(site.db, old.type, value_type(given))) {
    if (!site.dialect.changed_value(site.db, table, old, type)) return Column{old.name, type};
  }
  return std::nullopt;
}

bool retype_in_place(Site& site, const Relation& table, const Column& column) {
  site.build.inform(fmt::format("Changing the type of column {} of {} to {}; no value changes.", column.name,
                                table.display(), column.type));
  try {
    site.db.run(fmt::format("alter table {} modify column {} {}", table.render(), site.dialect.quote(column.name),
                            column.type));
  } catch (const Error& error) {
    if (!has_code(error, kAlterOfColumnForbidden) && !contains(error.cause, "allow_nullable_key")) throw;
    return false;
  }
  site.forget();
  return true;
}

void check_columns(Site& site, const View& view, const TableName& target, std::string_view hint) {
  const Columns held = site.dialect.describe(site.db, target.sql());
  for (const Column& column : site.describe(view.query)) {
    if (site.dialect.find_column(held, column.name) != nullptr) continue;
    throw compilation_error(
        "Schema mismatch: the view {} gives the column {}, which {} lacks. They are out of sync, so the view was not "
        "changed.",
        view.name.display(), column.name, target.display())
        .hint(std::string(hint));
  }
}

}  // namespace flowstone::views
