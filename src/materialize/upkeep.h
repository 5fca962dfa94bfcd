#pragma once

#include <functional>

#include "context/session.h"

namespace flowstone {

/// Whether the engine may have other tables to keep right when the node's is written. It sends no statement.
bool has_upkeep(Session& session, Node& node);

/// Runs `write`, which builds or repairs the node's table, between the two halves of the engine's Upkeep.
void with_upkeep(Session& session, Node& node, bool is_repair, const std::function<void()>& write);

}  // namespace flowstone
