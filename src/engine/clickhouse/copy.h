#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "engine/clickhouse/stored_table.h"
#include "engine/dialect.h"

// Changing a table by filling a draft from it and swapping the two, while other programs go on writing.
//
// 1. The table's state is noted, and a snapshot of it is taken. The snapshot's comment is the journal, by which a later
//    run does step 4 after a kill.
// 2. The draft is filled.
// 3. The two are swapped, unless the table has had a write that step 4 could not carry over.
// 4. The rows that the old table got before the swap are carried over. If it got a write of another kind in that last
//    instant, the two are swapped back.
namespace flowstone::clickhouse {

/// Writes a table's next state to `draft`, reading its present rows from `source`.
using FillDraft = std::function<void(const Relation& draft, const Relation& source)>;
/// Gives the `CREATE` statement of a draft with this name.
using DraftDefinition = std::function<std::string(const Relation&)>;
/// Does steps 3 and 4. False, with the table as other programs left it and the draft dropped, if their writes forbid
/// the swap: an update or a delete, or an insert that cannot be carried over.
using Swap = std::function<bool()>;

/// The snapshot of this table.
Relation copy_journal(const Relation& table);

/// Does steps 1 and 2. The draft has the table's name and kDraftSuffix, and by default the table's definition.
Swap begin_copy(Executor& db, const Relation& table, const FillDraft& fill, const DraftDefinition& create = {});
/// Does steps 1 and 2 for a `fill` that links the table's own parts into the draft, so any insert by another program
/// forbids the swap. The result is empty, with nothing left behind, unless can_give_way_to_clone() holds and the server
/// does all that `fill` asks.
Swap begin_clone(Executor& db, const Relation& table, const StoredTable& stored, const FillDraft& fill);
/// Drops the draft and the snapshot of a copy that is not to be swapped in.
void discard_copy(Executor& db, const Relation& table);

/// All four steps. Throws kept_busy() if other programs' writes forbid the swap three times in a row.
void copy_and_swap(Executor& db, const Relation& table, const FillDraft& fill, const DraftDefinition& create = {});
Error kept_busy(const Relation& table);

/// Does what is left of a copy whose snapshot has this comment, and drops the snapshot. If a batch's journal is left,
/// it has the rows that are still to be carried over.
void finish_copy(Executor& db, const Relation& table, std::string_view comment);

}  // namespace flowstone::clickhouse
