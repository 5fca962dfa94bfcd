#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "engine/intent.h"
#include "manifest/node.h"

namespace flowstone::plan {

/// How the rows of a relation would differ from those that it has.
struct RowChanges {
  std::int64_t added = 0;
  std::int64_t removed = 0;
  std::int64_t changed = 0;
  Strings key;  ///< By which a row is known as changed. Without one, it is removed and added.
  std::vector<std::pair<std::string, std::int64_t>> columns;  ///< For each that differs, in how many rows.
  std::vector<std::pair<std::string, std::string>> examples;  ///< "added", "removed" or "changed", and a row.
};

/// What `plan` says of one node.
struct Forecast : Intent {
  const Node* node = nullptr;
  Columns stored;  ///< The relation's columns now.
  ColumnChanges changes;
  Strings notes;  ///< Whole sentences.
  std::optional<Error> error;
  const Node* blocked_by = nullptr;  ///< The node above it that would stop.
  std::optional<RowChanges> diff;
  std::optional<RowChanges> full_refresh_diff;  ///< For a table that keeps old logic.
};

std::string_view action_name(Action action);
/// A new dict, as plan.json has it.
Value forecast_value(const Forecast& forecast);

}  // namespace flowstone::plan
