#pragma once

#include <string_view>

#include "context/runtime.h"
#include "graph/audits.h"

// What `test_before_publish` means for the nodes of a run. Each function throws if that config is not true or false.
namespace flowstone {

/// Which of the selected nodes wait for their tests. It tells the user of those that have tests and cannot wait, and of
/// tests that are not selected.
Holding find_holding(const Runtime& runtime, const Graph& graph, const NodeSet& selected);

/// For `retry`: the selection, and those of the tests that `passed` which must pass again before one of its nodes is
/// published.
NodeSet with_tests_to_repeat(const Runtime& runtime, const Graph& graph, NodeSet selected, const NodeSet& passed);

/// Says that the node is published before its tests run, and why.
void report_unheld(Events& events, const Node& node, std::string_view reason);

}  // namespace flowstone
