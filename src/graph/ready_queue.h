#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "graph/audits.h"
#include "graph/graph.h"

namespace flowstone {

/// What a node waits for.
enum class WaitFor : std::uint8_t {
  kNothing,
  kParents,
  kTests,  ///< Its parents, and the tests above it, as gates.h says.
};

/// Decides which selected node may start next, and does nothing itself. Not thread-safe.
///
/// A node is ready when all selected nodes above it have finished, also those that it reaches only through nodes that
/// are not selected. Of the ready ones, that with the longest chain of work below it goes first, then the lowest unique
/// id.
class ReadyQueue {
 public:
  struct Step {
    NodeId id = 0;
    /// A node above this one that failed, an ephemeral model if there is one. If set, the step is to be skipped.
    const Node* blocked_by = nullptr;
  };

  /// With a `holding`, an audited node also waits for the others that its tests read, but is not skipped if they fail.
  ReadyQueue(const Graph& graph, const NodeSet& selected, WaitFor wait_for, const Holding& holding = {});

  /// The tests that are to run before the node is published. Each still has a step of its own, after the node's.
  std::span<const AuditedTest> audit_of(NodeId id) const;
  /// Whether a node that has finished failed or was skipped.
  bool has_failed(NodeId id) const { return blocked_by_[id] != nullptr; }

  /// Nothing if no node is ready, which may change with the next finish().
  std::optional<Step> next();
  /// Call it once for each step, also for a skipped one.
  void finish(NodeId id, bool failed);
  /// Whether every step has finished.
  bool done() const { return unfinished_ == 0; }

 private:
  static constexpr std::uint32_t kNoWork = std::numeric_limits<std::uint32_t>::max();

  void rank(const NodeSet& selected);
  /// Takes vertices that wait for nothing more: work becomes ready, and the rest is passed through.
  void open(NodeIds vertices);
  void release(NodeId vertex, NodeIds& freed);

  const Graph& graph_;
  std::vector<NodeIds> edges_;
  std::vector<std::size_t>
      blocking_;  ///< How many of each vertex's edges pass on a failure. The later ones only order.
  Audits audits_;
  std::vector<std::uint32_t> waiting_;
  std::vector<const Node*> blocked_by_;
  std::vector<std::uint32_t> ranks_;  ///< The position of each vertex in `ranked_`, or kNoWork.
  NodeIds ranked_;                    ///< The selected nodes, the most urgent first.
  std::set<std::uint32_t> ready_;
  std::size_t unfinished_ = 0;
};

}  // namespace flowstone
