#pragma once

#include <string>

#include "engine/clickhouse/journal.h"

// Working out what became of a journal's insert whose end no run saw. That the table has grown proves nothing: the
// insert may have stopped halfway, and other programs may insert too.
namespace flowstone::clickhouse {

/// Notes in the journal what the target is like just before the insert.
void note_start(Executor& db, const Relation& target, Journal& journal);

/// The query for the batch's rows that the insert did not write; "" if there are none. Throws if that cannot be told.
std::string unwritten_rows(Executor& db, const Relation& target, const Journal& journal);

}  // namespace flowstone::clickhouse
