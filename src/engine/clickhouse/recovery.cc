#include "engine/clickhouse/recovery.h"

#include <optional>

#include "engine/clickhouse/cluster_recovery.h"
#include "engine/clickhouse/copy.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/publish.h"
#include "engine/clickhouse/tables.h"
#include "engine/table_names.h"

namespace flowstone::clickhouse {

std::string with_work_tables(const Relation& relation) {
  // The first release gave a microbatch model's draft this name, and named that draft's batch after it.
  const Relation first_draft = relation.suffixed("__dbt_tmp");
  Strings names = {literal(relation.identifier), literal(stage_table(first_draft).identifier),
                   literal(batch_table(first_draft).identifier), literal(keys_table(relation).identifier)};
  // A draft is written as a table is, and so has work tables of its own.
  for (const Relation& owner : {relation, draft_of(relation)}) {
    for (const Relation& table : {stage_table(owner), batch_table(owner), swap_journal(owner), copy_journal(owner),
                                  draft_of(owner), owner.suffixed(kBackupSuffix), owner.suffixed(kScratchSuffix)})
      names.push_back(literal(table.identifier));
  }
  return fmt::format("database = {} and (name in ({}) or (engine = 'View' and startsWith(name, {})))",
                     literal(relation.schema), join(names, ", "),
                     literal(relation.suffixed(kViewDraftMark).identifier));
}

std::string recover(Executor& db, const Relation& relation, Unfinished unfinished) {
  if (db.reach().cluster != nullptr) return recover_on_cluster(db, relation, unfinished);
  const std::string stage = stage_table(relation).identifier;
  const std::string batch = batch_table(relation).identifier;
  // The stage comes before the batch, which its journal needs.
  const auto rows = db.lookup(fmt::format(
      "select name, engine, comment, toString(uuid) from system.tables where {} order by name != {}, name != {}",
      with_work_tables(relation), literal(relation.identifier), literal(stage)));
  for (const jinja::Values& row : rows) {
    if (row[0].as_string() != copy_journal(relation).identifier || unfinished == Unfinished::kDrop) continue;
    finish_copy(db, relation, row[2].as_string());
    return recover(db, relation, unfinished);
  }
  const bool exists = !rows.empty() && rows[0][0].as_string() == relation.identifier;
  std::string type = exists ? relation_type(rows[0][1].as_string()) : "";
  bool keeps_batch = false;
  for (const jinja::Values& row : rows) {
    const Relation found = relation.sibling(std::string(row[0].as_string())).as(relation_type(row[1].as_string()));
    if (found.identifier == relation.identifier || found.identifier == swap_journal(relation).identifier ||
        (found.identifier == batch && keeps_batch))
      continue;
    std::optional<Journal> journal = found.identifier == stage && unfinished != Unfinished::kDrop
                                         ? Journal::parse(row[2].as_string())
                                         : std::nullopt;
    if (journal && exists && journal->target_uuid == rows[0][3].as_string()) {
      keeps_batch = unfinished == Unfinished::kKeep;
      if (!keeps_batch) journal->finish(db, relation);
    } else if (found.identifier == relation.suffixed(kBackupSuffix).identifier && !exists) {
      // The server stopped between two renames, and this is the only copy.
      db.run(fmt::format("rename table {} to {}", found.render(), relation.render()));
      type = found.type;
    } else {
      db.run(drop_statement(found));
    }
  }
  return type;
}

}  // namespace flowstone::clickhouse
