#pragma once

#include <cstdint>
#include <string>

#include "engine/dialect.h"

// Finishing or clearing up what a failed run left of one relation.
namespace flowstone::clickhouse {

/// What to do about a batch that a run was cut off from publishing.
enum class Unfinished : std::uint8_t { kFinish, kKeep, kDrop };

/// The condition on `system.tables` for the relation and for every work table that Flowstone makes for it. dbt's work
/// tables are not among them: one may belong to a run that is under way, or be a copy that somebody means to keep.
std::string with_work_tables(const Relation& relation);

/// Finishes or drops the relation's work tables, and returns its type, or "". The caller has the claim.
std::string recover(Executor& db, const Relation& relation, Unfinished unfinished);

}  // namespace flowstone::clickhouse
