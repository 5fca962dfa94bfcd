#pragma once

#include "materialize/materialize.h"

namespace flowstone {

/// Gives the node's relation the rows of its `defer_relation`: as a table that shares their storage, where the engine
/// has such tables, and else as a view. What exists is left alone, unless this is a full refresh.
Response clone_node(Session& session, Node& node);

}  // namespace flowstone
