#include "engine/clickhouse/views/widening.h"

#include <algorithm>
#include <optional>

#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/columns.h"
#include "engine/clickhouse/views/readers.h"
#include "engine/clickhouse/views/refill.h"
#include "engine/column_changes.h"
#include "engine/inspector.h"
#include "manifest/model_config.h"

namespace flowstone::clickhouse::views {
namespace {

/// Why the project does not let the target's types change unasked; "" if it does.
std::string veto(const Server& server, const Node* model, const TableName& target) {
  if (model == nullptr) return "the view is not of this project";
  const Node* owner = server.node_at(target);
  if (owner == nullptr) return "the project does not build that table";
  const ModelConfig table(*owner);
  if (table.enforces_contract) return "its contract fixes the type";
  // The config has this value by default too.
  if (ModelConfig(*model).on_schema_change.is(OnSchemaChange::kFail) &&
      !model->fields["unrendered_config"]["on_schema_change"].is_nothing())
    return "the view has on_schema_change='fail'";
  return table.view.on_schema_change.is(OnSchemaChange::kFail) ? "it has mv_on_schema_change='fail'" : "";
}

/// Widens the view's target for the columns that `given` types otherwise than the view did when it was deployed.
/// False if there are none. A view that has no `model` is not ours, and is only checked.
bool widen_target(Server& server, const Node* model, const Table& view, const Columns& given) {
  const Columns changed = retyped_from(given, server.columns(view.name, "1"), server.dialect);
  if (changed.empty()) return false;

  const TableName& target = view.view.target.table.empty() ? view.name : view.view.target;
  const Relation table = server.relation(target).as("table");
  const Columns held = server.db.describe(target.sql());
  const auto refusal = [&](const Column& old, std::string_view why) {
    return compilation_error(
               "Type mismatch: column {} is {} in {}, which cannot hold every value of the {} that the view {} would "
               "give it. It is not widened, because {}.",
               old.name, old.type, target.display(), server.dialect.find_column(given, old.name)->type,
               view.name.display(), why)
        .hint(model == nullptr ? "Widen that column, or keep the model's column narrow with a cast."
                               : "Cast the column in the view's query, or rebuild the view's source and its target "
                                 "with --full-refresh.");
  };
  Columns retyped;
  for (const Column& fresh : changed) {
    const Column* old = server.dialect.find_column(held, fresh.name);
    if (old == nullptr || holds_type(server, old->type, fresh.type)) continue;
    if (const std::string why = veto(server, model, target); !why.empty()) throw refusal(*old, why);
    const std::optional<Column> wider = wider_column(server, table, *old, fresh.type);
    if (!wider) throw refusal(*old, "no type holds both the old and the new values");
    retyped.push_back(*wider);
  }
  widen_below(server, target, retyped);
  for (const Column& column : retyped) {
    if (!retype_in_place(server, table, column) && !refill_with_types(server, target, {column})) {
      throw refusal(*server.dialect.find_column(held, column.name),
                    "it is in a key, and a new table could not be given all the rows");
    }
  }
  return true;
}

}  // namespace

void widen_below(Server& server, const TableName& table, const Columns& retyped) {
  if (retyped.empty()) return;
  const Deployment deployment = server.read({table});
  Strings casts;
  for (const Column& column : retyped) {
    casts.push_back(fmt::format("defaultValueOfTypeName({}) as {}", literal(column.type), quote(column.name)));
  }
  const Table* source = deployment.find(table);
  for (const TableName& name : source != nullptr ? source->readers : TableNames{}) {
    const Table* view = deployment.find(name);
    if (view == nullptr || name.table.starts_with("_flowstone_")) continue;
    const Node* model = model_of(server, deployment, *view);
    const auto widen = [&] {
      // A table, unlike a subquery, can be read with PREWHERE and has virtual columns.
      server.db.run(
          fmt::format("{} engine = MergeTree order by tuple() as select * replace "
                      "({}) from (select * from {} where 0 settings asterisk_include_materialized_columns = 1, "
                      "asterisk_include_alias_columns = 1)",
                      replace_temporary("_flowstone_wider"), join(casts, ", "), table.sql()));
      widen_target(server, model, *view,
                   server.describe(with_table(view->query, table, "_flowstone_wider", name.database)));
    };
    try {
      model != nullptr ? with_each_copy(server, view->view.target, widen) : widen();
    } catch (const Error& error) {
      // The user may have no right to look at another program's tables.
      if (model != nullptr || !is_refusal(error)) throw;
    }
  }
}

void follow_sources(Server& server, const TableName& target) {
  const Deployment deployment = server.read({target});
  for (const Table* view : deployment.writers(target)) {
    const Node* model = view->view.refresh.empty() ? model_of(server, deployment, *view) : nullptr;
    if (model == nullptr || !widen_target(server, model, *view, server.describe(view->query))) continue;
    // A view keeps the types that its query had, and a `select` from it casts to them.
    server.db.run(fmt::format("alter table {} modify query\n{}", view->name.sql(), view->query));
    server.forget();
  }
}

void keep_widened(Server& server, const Change& change, const Relation& draft) {
  if (change.feeds.empty() || !server.table(change.target).value_or(Table{}).is_merge_tree()) return;
  const Columns old = server.db.describe(change.target.sql());
  const auto is_integer = [&](const Column* column) {
    return column != nullptr && server.dialect.family(column->type) == TypeFamily::kInteger;
  };
  for (const Column& declared : server.db.describe(draft)) {
    const Column* held = server.dialect.find_column(old, declared.name);
    if (!is_integer(&declared) || !is_integer(held) || holds_type(server, declared.type, held->type)) continue;
    const auto needs_it = [&](const Feed& feed) {
      const Columns columns = server.describe(feed.view.query);
      const Column* given = server.dialect.find_column(columns, declared.name);
      return is_integer(given) && !holds_type(server, declared.type, given->type) &&
             holds_type(server, held->type, given->type);
    };
    if (std::ranges::none_of(change.feeds, needs_it)) continue;
    server.build.inform(
        fmt::format("Column {} of {} stays {}, since a view gives values that its model's {} cannot hold.", held->name,
                    change.target.display(), held->type, declared.type));
    server.dialect.alter_columns(server.db, draft, {.retype = {*held}});
  }
}

}  // namespace flowstone::clickhouse::views
