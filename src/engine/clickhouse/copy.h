#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "engine/dialect.h"

// Rewriting a table by filling a draft from it and swapping the two, while other programs go on inserting. The draft is
// filled from a snapshot of the table. After the swap, the rows that the old table has beyond the snapshot are carried
// over. The snapshot's comment is the journal, so a later run can do that after a kill.
namespace flowstone::clickhouse {

/// The snapshot of this table.
Relation copy_journal(const Relation& table);

/// `create` is as for create_draft(). False, with nothing changed, if another program updated or deleted rows during
/// the copy, or if rows arrived and the table's engine merges them into the old ones by their order or their sum, so
/// that they cannot be told apart.
bool try_copy_and_swap(Executor& db, const Relation& table, const FillDraft& fill,
                       const std::function<std::string(const Relation&)>& create = {});
/// Throws where that gives false.
void copy_and_swap(Executor& db, const Relation& table, const FillDraft& fill,
                   const std::function<std::string(const Relation&)>& create = {});

/// Does what is left of a copy whose snapshot has this comment, and drops the snapshot. If a batch's journal is left,
/// it has the rows that are still to be carried over.
void finish_copy(Executor& db, const Relation& table, std::string_view comment);

}  // namespace flowstone::clickhouse
