#pragma once

#include "context/session.h"

namespace flowstone {

/// Renders the node into Node::compiled, whether or not that was done before, and writes it under target/compiled.
/// `names` is None, or a dict of what the context gets besides.
void render_node(Session& session, Node& node, const Value& names = {});

/// The body, with its ephemeral parents in front as CTEs.
std::string with_ctes(const Runtime& runtime, const Compiled& compiled);

}  // namespace flowstone
