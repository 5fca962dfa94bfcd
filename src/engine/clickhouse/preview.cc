#include "engine/clickhouse/preview.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "engine/clickhouse/clone.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"

namespace flowstone::clickhouse {
namespace {

/// Makes the target's draft, and has `fill` fill it. False, with no draft left, if the server refuses a step.
bool try_draft(Executor& db, const Relation& target, const std::function<void()>& fill) {
  try {
    create_draft(db, target);
    fill();
    if (db.reach().cluster != nullptr) HouseCluster::of(db).sync(db, draft_of(holder_of(db, target)));
    return true;
  } catch (const Error& error) {
    // The rows of the batch break a constraint, which no other kind of preview would show.
    constexpr int kViolatedConstraint = 469;
    if (!is_refusal(error) || has_code(error, kViolatedConstraint)) throw;
    drop_with_front(db, target, draft_of);
    return false;
  }
}

void link_whole_table(Executor& db, const Relation& target) {
  const Relation holder = holder_of(db, target);
  link_partitions(db, holder, draft_of(holder), stored_partitions(db, holder));
}

void fill_with_links(Batch& batch, const StoredTable& stored) {
  const std::string condition = batch.replaced_in(batch.target);
  batch.fill_by_links(stored, condition, batch.touched_partitions(stored, condition));
}

/// Parts can be linked only into a table with their columns, so all are linked before the columns change.
void fill_and_change(Batch& batch, const StoredTable& stored, const ColumnChanges& changes) {
  const Relation draft = draft_of(batch.target);
  link_whole_table(batch.db, batch.target);
  change_columns(batch.db, draft, {.add = changes.add, .retype = changes.retype});
  if (batch.increase.strategy != Strategy::kAppend) batch.delete_from_draft(stored, batch.replaced_in(draft));
  batch.insert_into(draft, stored);
  change_columns(batch.db, draft, {.drop = changes.drop});
}

/// A view of the target's rows that stay, and of the batch's, both in the columns that the target would have.
Relation make_view(Batch& batch, const StoredTable& stored, const ColumnChanges& changes) {
  const auto find = [&](const Columns& columns, const std::string& name) {
    return batch.dialect.find_column(columns, name);
  };
  const auto cell = [](std::string_view value, const Column& column) {
    return fmt::format("cast({}, {}) as {}", value, literal(column.type), quote(column.name));
  };
  const auto blank = [](const Column& column) {
    return fmt::format("defaultValueOfTypeName({})", literal(column.type));
  };
  Strings names;
  Strings old_cells;
  Strings new_cells;
  for (const jinja::Values& row : batch.db.lookup(
           "select name, type, default_expression from system.columns where default_kind in ('', 'DEFAULT') and " +
           located(holder_of(batch.db, batch.target), "table") + " order by position")) {
    const Column old{std::string(row[0].as_string()), std::string(row[1].as_string())};
    if (find(changes.drop, old.name) != nullptr) continue;
    const Column* retyped = find(changes.retype, old.name);
    const std::string name = quote(old.name);
    names.push_back(name);
    old_cells.push_back(retyped != nullptr ? cell(name, *retyped) : name);
    new_cells.push_back(find(batch.increase.columns, old.name) != nullptr
                            ? name
                            : cell(row[2].truthy() ? std::string(row[2].as_string()) : blank(old), old));
  }
  for (const Column& column : changes.add) {
    old_cells.push_back(cell(blank(column), column));
    new_cells.push_back(quote(column.name));
  }
  batch.share();
  std::string query = fmt::format("select {} from ({})", join(new_cells, ", "), batch.increase.rows);
  // Of a table that cannot be read, such as a queue, the batch is all that there is to see.
  if (stored.is_readable()) {
    query = fmt::format("select {} from ({})\nunion all\n{}", join(old_cells, ", "),
                        batch.kept_rows(batch.target, join(names, ", "), batch.replaced_in(batch.target)), query);
  }
  Relation view = draft_of(batch.target).as("view");
  batch.db.run(fmt::format("create view {} as\n{}", view.render(), query));
  return view;
}

}  // namespace

Preview make_preview(Batch& batch, const ColumnChanges& changes) {
  Executor& db = batch.db;
  const Relation& target = batch.target;
  const Relation draft = draft_of(target);
  const StoredTable stored = StoredTable::of(db, holder_of(db, target));
  if (changes.empty() && batch.increase.deletes()) {
    Swap swap =
        begin_clone(db, target, stored, [&](const Relation&, const Relation&) { fill_with_links(batch, stored); });
    if (swap) return {draft, std::move(swap)};
  }
  const auto fill = [&] {
    if (!stored.has_parts()) return batch.fill_by_copy(draft, target, stored);
    changes.empty() ? fill_with_links(batch, stored) : fill_and_change(batch, stored, changes);
  };
  // Which of two rows with one key such a table keeps is up to its engine, so no view can stand for it.
  const bool has_table = stored.has_parts() || (stored.is_private_map() && changes.empty());
  return {has_table && try_draft(db, target, fill) ? draft : make_view(batch, stored, changes)};
}

Swap make_full_draft(Executor& db, const Relation& target) {
  const auto link = [&](const auto&... /*tables*/) { link_whole_table(db, target); };
  Swap swap = begin_clone(db, target, StoredTable::of(db, holder_of(db, target)), link);
  if (!swap && !try_draft(db, target, link)) copy_rows(db, target, create_draft(db, target));
  return swap;
}

}  // namespace flowstone::clickhouse
