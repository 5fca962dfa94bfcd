#include "engine/clickhouse/batch.h"

#include <algorithm>
#include <utility>

#include "engine/clickhouse/clone.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/types.h"
#include "engine/table_names.h"

namespace flowstone::clickhouse {
namespace {

using jinja::Value;

/// A bare `null` or `[]` has a type that no table can hold. These casts give such columns the target's types.
std::string casts_for_untyped(Executor& db, const Relation& target, std::string_view query) {
  const Columns existing = describe_source(db, target.render());
  Strings casts;
  for (const Column& column : describe_source(db, fmt::format("(\n{}\n)", query))) {
    const auto old = std::ranges::find(existing, column.name, &Column::name);
    if (old == existing.end() || !contains(column.type, "(Nothing)")) continue;
    casts.push_back(fmt::format("cast({0}, {1}) as {0}", quote(column.name),
                                literal(is_nullable(column.type) ? nullable_type(old->type) : old->type)));
  }
  return join(casts, ", ");
}

}  // namespace

Relation stage_batch(Executor& db, const Relation& target, std::string_view query, const Value& config) {
  Relation batch = batch_table(target);
  const auto create = [&](std::string_view sql) {
    db.run(fmt::format("create table {} engine = MergeTree order by tuple() as (\n{}\n){}", batch.render(), sql,
                       settings_clause(config["query_settings"])));
  };
  try {
    create(query);
  } catch (const Error& error) {
    constexpr int kTypeNotAllowedInTables = 370;
    const std::string casts = has_code(error, kTypeNotAllowedInTables) ? casts_for_untyped(db, target, query) : "";
    if (casts.empty()) throw;
    create(fmt::format("select * replace ({}) from (\n{}\n)", casts, query));
  }
  return batch;
}

std::string fitted_rows(const Relation& batch, const Fit& fit) {
  Strings cells;
  for (const Column& column : fit.written) {
    const std::string name = quote(column.name);
    const bool is_cast = std::ranges::count(fit.converted, column.name, &Column::name) > 0 ||
                         std::ranges::count(fit.changes.add, column.name, &Column::name) > 0;
    cells.push_back(is_cast ? fmt::format("cast({0}, {1}) as {0}", name, literal(column.type)) : name);
  }
  return fmt::format("select {} from {}", join(cells, ", "), batch.render());
}

Batch::Batch(Executor& db, const Dialect& dialect, Relation target, Increase increase, Value settings)
    : db(db),
      dialect(dialect),
      target(std::move(target)),
      increase(std::move(increase)),
      settings_(std::move(settings)) {}

void Batch::share() {
  if (db.reach().cluster != nullptr && !std::exchange(is_shared_, true))
    HouseCluster::of(db).broadcast(db, batch_table(target));
}

std::string Batch::replaced_in(const Relation& table) {
  if (increase.strategy != Strategy::kAppend && increase.strategy != Strategy::kMicrobatch) share();
  return replaced_rows(db, dialect, table, increase);
}

std::string Batch::settings_for(const StoredTable& stored, const Value& forced) const {
  // Where the engine keeps the last of two rows, their order matters, and only one thread reads a table in order.
  const Value all = merges_rows(stored.engine) ? Value::dict({{"max_threads", 1}}) : Value::dict();
  all.as_dict().update(settings_.as_dict());
  if (forced.is_dict()) all.as_dict().update(forced.as_dict());
  return settings_clause(all);
}

std::string Batch::delete_statement(const Relation& table, const StoredTable& stored,
                                    std::string_view condition) const {
  // A condition on keys names the batch's table. The server keeps no comment, so a window gets a term that is true.
  return fmt::format("delete from {}\nwhere {}{}{}", table.render(), condition,
                     increase.strategy == Strategy::kMicrobatch ? " and '_flowstone' != ''" : "", settings_for(stored));
}

void Batch::insert_into(const Relation& table, const StoredTable& stored) const {
  db.run(fmt::format("insert into {} ({})\n{}{}", table.render(), column_list(increase.columns), increase.rows,
                     settings_for(stored)));
}

std::string Batch::kept_rows(const Relation& source, std::string_view columns, std::string_view condition) const {
  // The source goes by the target's name, which a predicate may use.
  return fmt::format("select {} from {} as {}\nwhere not ifNull({}, 0)", columns, source.render(),
                     quote(target.identifier), without_schema_on_columns(condition, dialect, target));
}

void Batch::fill_by_copy(const Relation& draft, const Relation& source, const StoredTable& stored) {
  // The old rows come first, as they may be superseded. They may span more partitions than one insert is allowed.
  const std::string columns = column_list(describe_source(db, target.render()));
  db.run(fmt::format("insert into {} ({})\n{}{}", draft.render(), columns,
                     kept_rows(source, columns, replaced_in(target)),
                     settings_for({}, Value::dict({{"max_partitions_per_insert_block", 0}}))));
  insert_into(draft, stored);
}

void Batch::fill_by_links(const StoredTable& stored, std::string_view condition, const Strings& touched) const {
  const Relation holder = holder_of(db, target);
  // A delete visits every part of its table, so the other partitions are linked after it.
  link_partitions(db, holder, draft_of(holder), touched);
  if (!touched.empty()) delete_from_draft(stored, condition);
  Strings others = stored.partition_key.empty() ? Strings{"all"} : stored_partitions(db, holder);
  std::erase_if(others, [&](const std::string& id) { return std::ranges::count(touched, id) > 0; });
  link_partitions(db, holder, draft_of(holder), others);
  insert_into(draft_of(target), stored);
}

Strings Batch::touched_partitions(const StoredTable& stored, std::string_view condition) const {
  if (condition == "false") return {};
  if (!stored.partition_key.empty() && db.reach().cluster == nullptr)
    return partitions_of(db, target, fmt::format("{}{}", condition, settings_for({})));
  if (db.lookup(fmt::format("select 1 from {} where {} limit 1{}", target.render(), condition, settings_for({})))
          .empty())
    return {};
  return stored.partition_key.empty() ? Strings{"all"} : stored_partitions(db, holder_of(db, target));
}

void Batch::delete_from_draft(const StoredTable& stored, std::string_view condition) const {
  const Relation draft = draft_of(holder_of(db, target));
  try {
    db.run(delete_statement(draft, stored, condition));
  } catch (const Error& error) {
    // A table with a projection refuses a lightweight delete, which these strategies do not need in order to publish.
    const bool only_previews =
        increase.strategy == Strategy::kLegacy || increase.strategy == Strategy::kInsertOverwrite;
    if (!only_previews || !has_code(error, kSupportIsDisabled)) throw;
    db.run(fmt::format("alter table {} delete\nwhere {}{}", draft.render(), condition, settings_for(stored)));
  }
}

}  // namespace flowstone::clickhouse
