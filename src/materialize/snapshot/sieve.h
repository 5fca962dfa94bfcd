#pragma once

#include <cstdint>
#include <optional>

#include "materialize/build.h"
#include "materialize/snapshot/history.h"

namespace flowstone::snapshot {

/// Makes a work table of the keys whose history may change, so that all else can leave the other keys out. That also
/// proves that no other key of the batch is repeated, there or among the current versions.
///
/// `rows` and `current` count the batch and the current versions. Gives nothing if the proof fails, if the key is of a
/// kind that cannot be sieved, or if too many keys are left for it to pay. The caller drops the table.
std::optional<Relation> sieve_keys(Build& build, const History& history, const History::Batch& batch, const Fit& fit,
                                   std::int64_t rows, std::int64_t current);

}  // namespace flowstone::snapshot
