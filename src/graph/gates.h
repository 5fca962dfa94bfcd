#pragma once

#include <vector>

#include "graph/graph.h"

namespace flowstone {

/// The edges of the graph, and those that make `build` hold a node back for tests:
///  - a data test comes before every node that has all of the test's parents among its ancestors;
///  - a unit test comes before its model, and after all else that the model waits for.
/// The first vertices are the graph's nodes. The others are gates, which stand for no work: many tests lead into one
/// gate and many nodes out of it, which spares an edge for each pair.
std::vector<NodeIds> edges_with_test_gates(const Graph& graph, const NodeSet& selected);

}  // namespace flowstone
