#include "materialize/materialized_view/widening.h"

#include <algorithm>
#include <optional>

#include "engine/server_codes.h"
#include "jinja/ops.h"
#include "materialize/materialized_view/columns.h"
#include "materialize/materialized_view/readers.h"
#include "materialize/materialized_view/refill.h"

namespace flowstone::views {
namespace {

/// Why the project does not let the target's types change unasked; "" if it does.
std::string veto(const Site& site, const Node* model, const TableName& target) {
  if (model == nullptr) return "the view is not of this project";
  const Node* owner = site.node_at(target);
  if (owner == nullptr) return "the project does not build that table";
  if (owner->config["contract"]["enforced"].truthy()) return "its contract fixes the type";
  // The config has this value by default too.
  if (jinja::equal(model->config["on_schema_change"], "fail") &&
      !model->fields["unrendered_config"]["on_schema_change"].is_nothing())
    return "the view has on_schema_change='fail'";
  return jinja::equal(owner->config["mv_on_schema_change"], "fail") ? "it has mv_on_schema_change='fail'" : "";
}

/// Widens the view's target for the columns that `given` types otherwise than the view did when it was deployed.
/// False if there are none. A view that has no `model` is not ours, and is only checked.
bool widen_target(Site& site, const Node* model, const Table& view, const Columns& given) {
  const Columns deployed = site.columns(view.name, "1");
  Columns changed = given;
  std::erase_if(changed, [&](const Column& column) {
    const Column* old = site.dialect.find_column(deployed, column.name);
    return old == nullptr || old->type == column.type;
  });
  if (changed.empty()) return false;

  const TableName& target = view.view.target.table.empty() ? view.name : view.view.target;
  const Relation table = site.relation(target).as("table");
  const Columns held = site.dialect.describe(site.db, target.sql());
  const auto refusal = [&](const Column& old, std::string_view why) {
    return compilation_error(
               "Type mismatch: column {} is {} in {}, which cannot hold every value of the {} that the view {} would "
               "give it. It is not widened, because {}.",
               old.name, old.type, target.display(), site.dialect.find_column(given, old.name)->type,
               view.name.display(), why)
        .hint(model == nullptr ? "Widen that column, or keep the model's column narrow with a cast."
                               : "Cast the column in the view's query, or rebuild the view's source and its target "
                                 "with --full-refresh.");
  };
  Columns retyped;
  for (const Column& fresh : changed) {
    const Column* old = site.dialect.find_column(held, fresh.name);
    if (old == nullptr || holds_type(site, old->type, fresh.type)) continue;
    if (const std::string why = veto(site, model, target); !why.empty()) throw refusal(*old, why);
    const std::optional<Column> wider = wider_column(site, table, *old, fresh.type);
    if (!wider) throw refusal(*old, "no type holds both the old and the new values");
    retyped.push_back(*wider);
  }
  widen_below(site, target, retyped);
  for (const Column& column : retyped) {
    if (!retype_in_place(site, table, column) && !refill_with_types(site, target, {column})) {
      throw refusal(*site.dialect.find_column(held, column.name),
                    "it is in a key, and a new table could not be given all the rows");
    }
  }
  return true;
}

}  // namespace

void widen_below(Site& site, const TableName& table, const Columns& retyped) {
  if (retyped.empty()) return;
  const Deployment deployment = site.read({table});
  Strings casts;
  for (const Column& column : retyped) {
    casts.push_back(fmt::format("defaultValueOfTypeName({}) as {}", site.dialect.literal(column.type),
                                site.dialect.quote(column.name)));
  }
  const Table* source = deployment.find(table);
  for (const TableName& name : source != nullptr ? source->readers : TableNames{}) {
    const Table* view = deployment.find(name);
    if (view == nullptr || name.table.starts_with("_flowstone_")) continue;
    const Node* model = model_of(site, deployment, *view);
    const auto widen = [&] {
      // A table, unlike a subquery, can be read with PREWHERE and has virtual columns.
      site.db.run(fmt::format(
          "create or replace temporary table _flowstone_wider engine = MergeTree order by tuple() as select * replace "
          "({}) from (select * from {} where 0 settings asterisk_include_materialized_columns = 1, "
          "asterisk_include_alias_columns = 1)",
          join(casts, ", "), table.sql()));
      widen_target(site, model, *view,
                   site.describe(with_table(view->query, table, "_flowstone_wider", name.database)));
    };
    try {
      model != nullptr ? with_each_copy(site, view->view.target, widen) : widen();
    } catch (const Error& error) {
      // The user may have no right to look at another program's tables.
      if (model != nullptr || !is_refusal(error)) throw;
    }
  }
}

void follow_sources(Site& site, const TableName& target) {
  const Deployment deployment = site.read({target});
  for (const Table* view : deployment.writers(target)) {
    const Node* model = view->view.refresh.empty() ? model_of(site, deployment, *view) : nullptr;
    if (model == nullptr || !widen_target(site, model, *view, site.describe(view->query))) continue;
    // A view keeps the types that its query had, and a `select` from it casts to them.
    site.db.run(fmt::format("alter table {} modify query\n{}", view->name.sql(), view->query));
    site.forget();
  }
}

void keep_widened(Site& site, const Change& change, const Relation& draft) {
  if (change.feeds.empty() || !site.table(change.target).value_or(Table{}).is_merge_tree()) return;
  const Columns old = site.dialect.describe(site.db, change.target.sql());
  const auto is_integer = [&](const Column* column) {
    return column != nullptr && site.dialect.family(column->type) == TypeFamily::kInteger;
  };
  for (const Column& declared : site.dialect.describe(site.db, draft.render())) {
    const Column* held = site.dialect.find_column(old, declared.name);
    if (!is_integer(&declared) || !is_integer(held) || holds_type(site, declared.type, held->type)) continue;
    const auto needs_it = [&](const Feed& feed) {
      const Columns columns = site.describe(feed.view.query);
      const Column* given = site.dialect.find_column(columns, declared.name);
      return is_integer(given) && !holds_type(site, declared.type, given->type) &&
             holds_type(site, held->type, given->type);
    };
    if (std::ranges::none_of(change.feeds, needs_it)) continue;
    site.build.inform(
        fmt::format("Column {} of {} stays {}, since a view gives values that its model's {} cannot hold.", held->name,
                    change.target.display(), held->type, declared.type));
    site.dialect.alter_columns(site.db, draft, {.retype = {*held}});
  }
}

}  // namespace flowstone::views
