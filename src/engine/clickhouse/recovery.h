#pragma once

#include <string>

#include "engine/dialect.h"

// Finishing or clearing up what a failed run left of one relation.
namespace flowstone::clickhouse {

/// The condition on `system.tables` for the relation and for every work table that Flowstone makes for it. dbt's work
/// tables are not among them: one may belong to a run that is under way, or be a copy that somebody means to keep.
std::string with_work_tables(const Relation& relation);

/// Dialect::recover on one server. Returns the relation's type, or "".
std::string recover_relation(Executor& db, const Relation& relation, Unfinished unfinished);

}  // namespace flowstone::clickhouse
