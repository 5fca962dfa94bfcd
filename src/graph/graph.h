#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "manifest/manifest.h"

namespace flowstone {

/// A position in Manifest::nodes.
using NodeId = std::uint32_t;
using NodeIds = std::vector<NodeId>;
/// One flag for each node of a graph.
using NodeSet = std::vector<bool>;

inline constexpr std::size_t kAnyDepth = std::numeric_limits<std::size_t>::max();

/// The DAG of a manifest, which must outlive it and gain no more nodes.
class Graph {
 public:
  /// Throws if there is a cycle, with its whole path.
  explicit Graph(const Manifest& manifest);

  const Manifest& manifest() const { return manifest_; }
  NodeId size() const { return static_cast<NodeId>(parents_.size()); }
  const Node& node(NodeId id) const { return manifest_.nodes[id]; }
  /// Sorted, with no repeats.
  const NodeIds& parents(NodeId id) const { return parents_[id]; }
  const NodeIds& children(NodeId id) const { return children_[id]; }
  /// Every node, each after its parents.
  const NodeIds& order() const { return order_; }

  /// The set, and what lies at most `depth` edges above or below it.
  NodeSet with_ancestors(NodeSet set, std::size_t depth = kAnyDepth) const;
  NodeSet with_descendants(NodeSet set, std::size_t depth = kAnyDepth) const;
  /// The members, in the order of their unique ids.
  NodeIds sorted(const NodeSet& set) const;

 private:
  [[noreturn]] void refuse_cycle() const;

  const Manifest& manifest_;
  std::vector<NodeIds> parents_;
  std::vector<NodeIds> children_;
  NodeIds order_;
};

/// The vertices, each before those that it has edges to. Those on or below a cycle are left out.
NodeIds topological_order(const std::vector<NodeIds>& edges);

/// A data test or a unit test.
bool is_test(const Node& node);
/// Whether manifest.json has it under `nodes`: something with SQL or rows of its own.
bool is_executable(const Node& node);

}  // namespace flowstone
