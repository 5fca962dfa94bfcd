#pragma once

#include <functional>

#include "base/error.h"
#include "context/session.h"

namespace flowstone {

/// Runs `work` for a node. If it throws, the open transaction is rolled back, and the error gets the node as its
/// subject and, where the database pointed into the node's query, that line of the user's file as its place.
void on_node(Session& session, const Node& node, const std::function<void()>& work);

/// The line of a template that a line of its output most likely came from; unknown if that cannot be told.
Place source_line(const Source& source, const Source& output, int line, int column);

}  // namespace flowstone
