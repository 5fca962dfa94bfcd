#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "engine/node_build.h"
#include "engine/unique_key.h"

namespace flowstone {

/// A few of the keys that more than one row has, each on a new line with its count; "" if there are none. `rows` is
/// what follows `from`.
std::string repeated_keys(Executor& db, const Dialect& dialect, std::string_view rows, const Key& key);

/// The error for a key that names a column which is not among these, if it does.
std::optional<Error> missing_key(const Key& key, const Columns& columns);
/// Throws if the strategy is a merge, and the rows have a key twice.
void check_repeats(NodeBuild& build, Strategy strategy, const Relation& rows, const Key& key);
/// Throws unless the strategy can match the batch's rows by the node's key. `columns` are those that the key may read.
/// Unless it `reads_rows`, it only binds the key.
void check_keys(NodeBuild& build, Strategy strategy, const Relation& batch, const Columns& columns,
                bool reads_rows = true);

}  // namespace flowstone
