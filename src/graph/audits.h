#pragma once

#include <map>
#include <vector>

#include "graph/graph.h"

// Which data tests run before which node is published. An audit is the tests that run on one node's unpublished write.
namespace flowstone {

/// What the configs allow, with one flag for each node of the graph. Both are empty if no node is to wait.
struct Holding {
  NodeSet waits;        ///< The selected nodes that are published only after their tests.
  NodeSet see_through;  ///< The ephemeral models and views through which a test can read an unpublished write.
};

struct AuditedTest {
  NodeId test = 0;
  /// The ephemeral models and views through which it reads the audited node, each after its parents.
  NodeIds between;
  /// The other selected nodes that it reads. They finish before the audited node starts.
  NodeIds beside;
};

/// By the node that is audited. Tests that read it through no selected view come first.
using Audits = std::map<NodeId, std::vector<AuditedTest>>;

/// Gives each selected data test to the node that is to be published last of those that it reads: the one that it is
/// declared on, unless another must come later. It appends the edges that make that node the last, and closes no cycle.
/// They are fixed before the run, since a transaction does not see what is committed after it began.
///
/// A test that reads its node through a selected view is also in a second, later audit, for when the first cannot run
/// it.
Audits plan_audits(const Graph& graph, const NodeSet& selected, const Holding& holding, std::vector<NodeIds>& edges);

}  // namespace flowstone
