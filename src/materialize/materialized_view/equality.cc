#include "materialize/materialized_view/equality.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "materialize/verify/diff.h"
#include "materialize/verify/volatility.h"

namespace flowstone::views {
namespace {

/// False if the number of the query's rows is volatile too.
bool leave_out_volatile(Site& site, verify::Layout& layout, const std::string& query) {
  const SqlSyntax syntax = site.dialect.traits().syntax;
  const verify::Variant variant = [&](std::int64_t seconds) {
    return verify::in_later_run(query, site.db.runtime().invocation, seconds, syntax);
  };
  if (!verify::looks_volatile(query, variant, syntax)) return true;
  verify::Layout own(site.db, site.dialect, layout.comparer, true);
  for (const Column& column : site.describe(query)) own.add(column, column, fmt::format("(\n{}\n)", query));
  const std::optional<Strings> names = verify::find_volatile(own, query, variant);
  for (const std::string& name : names.value_or(Strings{})) layout.leave_out(name, verify::kVolatile);
  return names.has_value();
}

/// A default may read the clock.
void leave_out_defaults(Site& site, verify::Layout& layout, const TableName& table, const Strings& queries) {
  const Columns defaults = site.columns(table, "default_kind = 'DEFAULT'");
  for (const std::string& query : defaults.empty() ? Strings{} : queries) {
    const Columns given = site.describe(query);
    for (const Column& column : defaults) {
      if (site.dialect.find_column(given, column.name) == nullptr) layout.leave_out(column.name, verify::kVolatile);
    }
  }
}

}  // namespace

Likeness compare_rows(Site& site, const TableName& table, const Strings& queries) {
  const std::unique_ptr<Comparer> comparer = make_comparer(site.db.runtime().target, site.dialect);
  const std::unique_ptr<Store> store = comparer->open(site.db, site.relation(table));
  if (!store->obstacle.empty()) return Likeness::kDifferent;
  verify::Layout layout(site.db, site.dialect, *comparer,
                        store->adds_up || verify::adds_floats(join(queries, "\n"), site.dialect.traits().syntax));
  for (const Column& column : store->columns) layout.add(column, column, store->rows());
  if (store->merges) layout.key = parse_key(Value::list_of(store->key), store->columns, site.dialect);
  layout.leave_out_listed(*store, Value::dict());
  leave_out_defaults(site, layout, table, queries);
  for (const std::string& query : queries) {
    if (!leave_out_volatile(site, layout, query)) return Likeness::kDifferent;
  }
  if (!layout.obstacle().empty()) return Likeness::kDifferent;

  const auto matches = [&](const std::string& favourites) {
    const std::string expected =
        store->imitate(site.db, "_flowstone_rebuild", queries, {favourites, layout.field_names()});
    verify::Diff diff(layout);
    if (!diff.suspect(expected, store->rows())) return true;
    // The last digits of a sum of floats depend on the order of its rows.
    if (std::ranges::none_of(layout.fields, &verify::Field::is_float)) return false;
    diff.gather(expected, store->rows());
    diff.classify("");
    return !diff.verdict().has_drift();
  };
  if (matches("")) return layout.left_out.empty() ? Likeness::kSame : Likeness::kAlike;
  // Of several rows with one key, the engine may have kept any.
  return store->merges && !store->adds_up && matches(store->rows()) ? Likeness::kAlike : Likeness::kDifferent;
}

Strings deployed_queries(const Deployment& deployment, const TableName& target) {
  Strings queries;
  for (const Table* view : deployment.writers(target))
    queries.push_back(with_table(view->query, target, no_rows_of(target), view->name.database));
  return queries;
}

}  // namespace flowstone::views
