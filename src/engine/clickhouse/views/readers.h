#pragma once

#include <cstdint>
#include <string_view>

#include "engine/clickhouse/views/server.h"

// Which of the project's deployed views a change to a table reaches. Nothing here sends a statement.
namespace flowstone::clickhouse::views {

/// The model that a deployed view is, or is a part of; null if the project has none.
const Node* model_of(const Server& server, const Deployment& deployment, const Table& view);

/// Whether a view of the project writes to the table.
bool is_fed_by_project(const Server& server, const Deployment& deployment, const TableName& table);

enum class Reading : std::uint8_t {
  kFired,   ///< Inserts into the table fire the view.
  kJoined,  ///< The view looks rows up in the table, and is fired by another table that the project builds.
  kAny,
};

/// The targets of the project's views that read the table in this way, and the targets below those. Each comes before
/// those that it feeds.
TableNames targets_below(const Server& server, const Deployment& deployment, const TableName& table, Reading reading);

}  // namespace flowstone::clickhouse::views
