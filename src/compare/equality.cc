#include "compare/equality.h"

#include <memory>
#include <optional>

#include "compare/nondeterminism.h"

namespace flowstone::compare {

Likeness compare_rows(Session& session, const Relation& table, const Strings& queries, const Strings& ignored) {
  const Dialect& dialect = session.dialect();
  const std::unique_ptr<Comparer> comparer = make_comparer(session.runtime().target, dialect);
  const std::unique_ptr<Store> store = comparer->open(session, table);
  if (!store->obstacle.empty()) return Likeness::kDifferent;
  Layout layout(session, dialect, *comparer);
  for (const Column& column : store->columns) layout.add(column, column, store->rows());
  if (store->merges) layout.key = parse_key(store->key, store->columns, dialect);
  layout.leave_out_listed(*store, {});
  for (const std::string& name : ignored) layout.leave_out(name, "has a default");
  if (!layout.obstacle().empty()) return Likeness::kDifferent;

  Nondeterminism nondeterminism(session, layout, *store, variants_of(session, queries));
  Diff diff(layout);
  const auto imitate = [&](const std::string& favourites) {
    return store->imitate(session, "_flowstone_rebuild", queries, {favourites, layout.field_names()});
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
  const std::optional<Verdict> settled = nondeterminism.settle(diff, expected, store->rows());
  if (settled && settled->status != Status::kMatch) return Likeness::kDifferent;
  if (settled || differs_by_rounding(expected))
    return layout.left_out.empty() && !nondeterminism.has_excused() ? Likeness::kSame : Likeness::kAlike;
  // Of several rows with one key, the engine may have kept any.
  return store->merges && !store->adds_up && matches(imitate(store->rows())) ? Likeness::kAlike : Likeness::kDifferent;
}

}  // namespace flowstone::compare
