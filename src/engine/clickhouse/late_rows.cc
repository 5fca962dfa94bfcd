#include "engine/clickhouse/late_rows.h"

#include <string>

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"
#include "engine/cluster.h"
#include "engine/inspector.h"

namespace flowstone::clickhouse {
namespace {

/// The query fails if a late insert has been merged with an earlier one.
std::string rows_of_new_parts(const Relation& retired, const std::string& columns, std::int64_t newest) {
  return fmt::format("select {0} from {1} where {3} > {4} and throwIf({2} <= {4} and {3} > {4}) = 0", columns,
                     retired.render(), kFirstBlock, kLastBlock, newest);
}

/// The columns that give the same value each time that they are read, as SQL; nothing if all do. One that was added
/// with a default such as now() is not stored in the older parts, and does not.
std::optional<std::string> steady_columns(Executor& db, const Relation& table) {
  Strings steady;
  const auto listed = db.lookup(
      "select name, match(default_expression, '(?i)now|today|yesterday|rand|generate|time') from system.columns "
      "where default_kind in ('', 'DEFAULT') and " +
      located(table, "table"));
  for (const jinja::Values& column : listed) {
    if (!column[1].truthy()) steady.push_back(quote(column[0].as_string()));
  }
  if (steady.size() == listed.size()) return std::nullopt;
  return steady.empty() ? "1" : join(steady, ", ");
}

/// Makes the table's stage with the query's rows. False, with no stage left, if a throwIf() in the query fails.
bool fill_stage(Executor& db, const Relation& table, const StoredTable& stored, const std::string& columns,
                const std::string& rows) {
  const Relation stage = create_stage(db, table, stored.has_parts());
  try {
    db.run(fmt::format(
        "insert into {} ({})\nsettings max_partitions_per_insert_block = 0, insert_null_as_default = 0{}\n{}",
        stage.render(), columns, stored.keeps_rows_apart() ? "" : ", max_threads = 1", rows));
    return true;
  } catch (const Error& error) {
    constexpr int kThrownByThrowIf = 395;
    if (!has_code(error, kThrownByThrowIf)) throw;
    drop_stage(db, table);
    return false;
  }
}

/// Stages the rows that the retired table has beyond the snapshot. Only parts that hold a new insert are searched, so
/// the rows in memory are few.
void stage_by_comparing(Executor& db, const Relation& table, const StoredTable& stored, const std::string& columns,
                        const LateRows& late, const Relation& snapshot) {
  const std::string suspects = fmt::format("select {} from {}{}", columns, late.retired.render(),
                                           late.newest ? fmt::format(" where {} > {}", kLastBlock, *late.newest) : "");
  const auto stage_by = [&](std::string_view identity) {
    fill_stage(db, table, stored, columns,
               rows_not_in(columns, identity, late.retired.render(), snapshot.render(), suspects));
  };
  stage_by(columns);
  // More rows than the table has grown by are old ones, which passed for new by a column that is not steady.
  const std::optional<std::string> steady = steady_columns(db, snapshot);
  if (!steady || count_rows(db, stage_table(table).render()) <=
                     count_rows(db, late.retired.render()) - count_rows(db, snapshot.render()))
    return;
  drop_stage(db, table);
  stage_by(*steady);
}

/// Applies to the stage the updates and deletes that the table has had since the late rows should have been in it.
void repeat_mutations(Executor& db, const Relation& table, std::int64_t after) {
  for (const jinja::Values& row :
       db.lookup(fmt::format("select command from system.mutations where {0} and {1} > {2} and match(command, "
                             "'^.?(UPDATE|DELETE) ') order by {1}",
                             located(table, "table"), kMutationNumber, after)))
    db.run(fmt::format("alter table {} {}", stage_table(table).render(), row[0].as_string()));
}

}  // namespace

bool would_fire_views(Executor& db, const Relation& table, const StoredTable& stored) {
  return stored.feeds_views && (!stored.has_parts() || !may_move_parts(db, table));
}

std::optional<Journal> stage_late_rows(Executor& db, const Relation& table, const StoredTable& stored,
                                       const LateRows& late) {
  const std::string columns = column_list(describe_source(db, late.retired.render()));
  const Relation stage = stage_table(table);
  if (!late.are_all_newer || !late.newest ||
      !fill_stage(db, table, stored, columns, rows_of_new_parts(late.retired, columns, *late.newest))) {
    if (!late.snapshot) return std::nullopt;
    stage_by_comparing(db, table, stored, columns, late, *late.snapshot);
  }
  bool is_usable = !would_fire_views(db, table, stored) || !has_rows(db, stage.render());
  try {
    if (is_usable && late.last_mutation) repeat_mutations(db, table, *late.last_mutation);
  } catch (const Error& error) {
    // A condition may name the table, as in `orders.id = 1`, which means nothing to the stage.
    if (!is_refusal(error)) throw;
    is_usable = false;
  }
  if (!is_usable) {
    drop_stage(db, table);
    return std::nullopt;
  }
  // Moving parts fires no materialized view, and those that read the table have had these rows.
  Journal journal{.target_uuid = uuid_of(db, holder_of(db, table))};
  if (!stored.has_parts() || !may_move_parts(db, table)) {
    journal.mode = Journal::Mode::kInsert;
    journal.columns = columns;
    journal.rows = fmt::format("select {} from {}", columns, stage.render());
    journal.merges = merges_rows(stored.engine);
  }
  journal.save(db, table);
  return journal;
}

}  // namespace flowstone::clickhouse
