#include "materialize/snapshot/changes.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "engine/inspector.h"
#include "materialize/schema_change.h"
#include "materialize/snapshot/history.h"

namespace flowstone::snapshot {
namespace {

/// A version ends when the next begins, so a finer start needs a finer end, though the batch has none to show that.
void widen_end(Build& build, const MetaNames& meta, Fit& fit) {
  const Dialect& dialect = build.dialect;
  const Column* start = dialect.find_column(fit.changes.retype, meta.valid_from);
  const Column* found = dialect.find_column(fit.written, meta.valid_to);
  if (start == nullptr || found == nullptr) return;
  Column& end = fit.written.at(found - fit.written.data());
  const Strings wider = dialect.inspector().wider_types(build.db, end.type, start->type);
  const std::string type = wider.empty() ? dialect.nullable(start->type) : wider.front();
  if (type == end.type) return;
  const Columns stored = build.db.describe(build.relation);
  const Column* old = dialect.find_column(stored, end.name);
  if (old == nullptr) return;
  if (const auto value = dialect.inspector().changed_value(build.db, build.relation, *old, type)) {
    throw compilation_error("`updated_at` now needs the type {}, in which the value {} of {} would change. {}", type,
                            *value, end.name, kIntact)
        .hint("Cast it in the snapshot's query to the type that it had.");
  }
  end.type = type;
  std::erase_if(fit.changes.retype, [&](const Column& column) { return column.name == end.name; });
  fit.changes.retype.push_back(end);
}

}  // namespace

Fit fit_history(Build& build, const MetaNames& meta, const Relation& batch, const Columns& staged) {
  Fit fit;
  try {
    fit = fit_table(build, batch, staged, OnSchemaChange::kAppendNewColumns);
  } catch (Error& error) {
    if (error.kind != ErrorKind::kCompilation) throw;
    throw std::move(error).hint("Cast the column in the snapshot's query, or give it another name there.");
  }
  widen_end(build, meta, fit);
  return fit;
}

std::string changes_sql(Build& build, const Strategy& strategy, std::string_view first_versions) {
  const Relation query{.external = in_brackets(first_versions)};
  const Columns staged = build.db.describe(query);
  const Fit fit = fit_history(build, strategy.meta, query, staged);
  History history(build, strategy, build.relation, build.db.describe(build.relation), fit.changes.retype);
  const Value& key = strategy.fields["unique_key"];
  history.spell_key({text_list(build.call_macro("_key_aliases", {key}), "unique_key"),
                     build.macro_sql("unique_key_fields", {key}),
                     build.macro_sql("unique_key_join_on", {key, kOld, kNew})});
  const auto fail_if = [&](std::string_view condition, std::string_view message) {
    return build.macro_sql("_fail_if", {condition, message});
  };
  const std::string sql = history.changes_sql(
      {"_flowstone_source", staged, fit.written, history.can_renew_ids(), true, fail_if, /*is_query=*/true},
      first_versions);
  return sees_part_of_input(build) ? sql + " and false" : sql;
}

Changes::Changes(Build& build, Relation table, const Strings& inserted)
    : build_(build), table_(std::move(table)), meta_(read_meta_names(build)), columns_(build.db.describe(table_)) {
  const Key named = parse_key(inserted, columns_, build.dialect);
  for (const KeyPart& part : named) {
    if (!part.is_column() || part.reads.empty())
      throw compilation_error("`insert_cols` has {}, which is no column of {}.", part.sql, table_.render());
  }
  std::erase_if(columns_, [&](const Column& column) {
    if (!named.empty()) return std::ranges::count(named, column.name, &KeyPart::name) == 0;
    return lower(column.name) == "dbt_change_type" || lower(column.name).starts_with("dbt_unique_key");
  });
  expect_meta_columns(build.dialect, table_, columns_, meta_, false);
  fit_ = fit_history(build, meta_, table_, columns_);
}

Counts Changes::count() const {
  const jinja::Values row = build_.db
                                .lookup(
                                    "select count(case when dbt_change_type = 'insert' then 1 end), "
                                    "count(case when dbt_change_type in ('update', 'delete') then 1 end) from " +
                                    table_.render())
                                .at(0);
  return {row[0].as_int(), row[1].as_int()};
}

Edits Changes::edits(Counts counts) const {
  const Dialect& dialect = build_.dialect;
  Edits edits{.target = build_.relation};
  if (counts.begun > 0) {
    edits.added = {fmt::format("select {} from {} where dbt_change_type = 'insert'",
                               quoted_names(fit_.written, dialect), table_.render())};
  }
  if (counts.ended == 0) return edits;
  const Column& end = *dialect.find_column(fit_.written, meta_.valid_to);
  const std::string id = dialect.quote(meta_.scd_id);
  edits.amended = {end.name,
                   marks_current(dialect, dialect.quote(end.name), end.type, build_.config().snapshot.valid_to_current),
                   {id},
                   fmt::format("select {} as _flowstone_key_1, min({}) as _flowstone_value from {}\n"
                               "where dbt_change_type in ('update', 'delete') group by _flowstone_key_1",
                               id, dialect.quote(end.name), table_.render())};
  return edits;
}

}  // namespace flowstone::snapshot
