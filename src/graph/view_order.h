#pragma once

#include <vector>

#include "graph/graph.h"

namespace flowstone {

/// Adds the edges that materialized views need and `ref()` does not give, unless one would close a cycle:
///  - a refreshable view comes after those in its `depends_on`;
///  - a target comes after the sources of its views, since it may be filled again from them.
/// They order the build, and are no part of selection or of the manifest.
void add_view_edges(const Graph& graph, const NodeSet& selected, std::vector<NodeIds>& edges);

}  // namespace flowstone
