#include "materialize/materialized_view/equality.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "compare/diff.h"
#include "compare/nondeterminism.h"

namespace flowstone::views {
namespace {

/// A default may read the clock.
void leave_out_defaults(Server& server, compare::Layout& layout, const TableName& table, const Strings& queries) {
  const Columns defaults = server.columns(table, "default_kind = 'DEFAULT'");
  for (const std::string& query : defaults.empty() ? Strings{} : queries) {
    const Columns given = server.describe(query);
    for (const Column& column : defaults) {
      if (server.dialect.find_column(given, column.name) == nullptr) layout.leave_out(column.name, "has a default");
    }
  }
}

}  // namespace

Likeness compare_rows(Server& server, const TableName& table, const Strings& queries) {
  const std::unique_ptr<Comparer> comparer = make_comparer(server.db.runtime().target, server.dialect);
  const std::unique_ptr<Store> store = comparer->open(server.db, server.relation(table));
  if (!store->obstacle.empty()) return Likeness::kDifferent;
  compare::Layout layout(server.db, server.dialect, *comparer);
  for (const Column& column : store->columns) layout.add(column, column, store->rows());
  if (store->merges) layout.key = parse_key(Value::list_of(store->key), store->columns, server.dialect);
  layout.leave_out_listed(*store, Value::dict());
  leave_out_defaults(server, layout, table, queries);
  if (!layout.obstacle().empty()) return Likeness::kDifferent;

  compare::Nondeterminism nondeterminism(server.db, layout, *store, compare::variants_of(server.db, queries));
  compare::Diff diff(layout);
  const auto imitate = [&](const std::string& favourites) {
    return store->imitate(server.db, "_flowstone_rebuild", queries, {favourites, layout.field_names()});
  };
  // The last digits of a sum of floats depend on the order of its rows.
  const auto differs_by_rounding = [&](const std::string& expected) {
    if (layout.rounded_list().empty()) return false;
    diff.gather(expected, store->rows());
    diff.classify("");
    return !diff.verdict().has_drift();
  };
  const auto matches = [&](const std::string& expected) {
    return !diff.suspect(expected, store->rows()) || differs_by_rounding(expected);
  };
  const std::string expected = imitate("");
  const std::optional<compare::Verdict> settled = nondeterminism.settle(diff, expected, store->rows());
  if (settled && settled->status != compare::Status::kMatch) return Likeness::kDifferent;
  if (settled || differs_by_rounding(expected))
    return layout.left_out.empty() && !nondeterminism.has_excused() ? Likeness::kSame : Likeness::kAlike;
  // Of several rows with one key, the engine may have kept any.
  return store->merges && !store->adds_up && matches(imitate(store->rows())) ? Likeness::kAlike : Likeness::kDifferent;
}

Strings deployed_queries(const Deployment& deployment, const TableName& target) {
  Strings queries;
  for (const Table* view : deployment.writers(target))
    queries.push_back(with_table(view->query, target, no_rows_of(target), view->name.database));
  return queries;
}

}  // namespace flowstone::views
