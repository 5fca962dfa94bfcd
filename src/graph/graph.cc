#include "graph/graph.h"

#include <algorithm>

#include "base/error.h"
#include "base/threads.h"

namespace flowstone {
namespace {

NodeIds members(const NodeSet& set) {
  NodeIds ids;
  for (NodeId id = 0; id < set.size(); ++id) {
    if (set[id]) ids.push_back(id);
  }
  return ids;
}

NodeSet spread(NodeSet set, const std::vector<NodeIds>& edges, std::size_t depth) {
  for (NodeIds layer = members(set); depth > 0 && !layer.empty(); --depth) {
    NodeIds next;
    for (const NodeId from : layer) {
      for (const NodeId to : edges[from]) {
        if (!set[to]) next.push_back(to);
        set[to] = true;
      }
    }
    layer = std::move(next);
  }
  return set;
}

}  // namespace

Graph::Graph(const Manifest& manifest)
    : manifest_(manifest), parents_(manifest.nodes.size()), children_(manifest.nodes.size()) {
  manifest.index();
  parallel_for(size(), [&](std::size_t id, std::size_t /*worker*/) {
    NodeIds& parents = parents_[id];
    for (const std::string& name : node(id).depends_on) {
      // Only a disabled test can name a node that is not there.
      if (const auto position = manifest.position_of(name)) parents.push_back(*position);
    }
    std::ranges::sort(parents);
    parents.erase(std::unique(parents.begin(), parents.end()), parents.end());
  });
  for (NodeId id = 0; id < size(); ++id) {
    for (const NodeId parent : parents_[id]) children_[parent].push_back(id);
  }
  order_ = topological_order(children_);
  if (order_.size() < size()) refuse_cycle();
}

void Graph::refuse_cycle() const {
  // Each node that found no place in the order has a parent that found none, so going up must come round.
  NodeSet stuck(size(), true);
  for (const NodeId id : order_) stuck[id] = false;
  NodeSet seen(size());
  NodeIds path;
  NodeId at = members(stuck).front();
  for (; !seen[at]; at = *std::ranges::find_if(parents_[at], [&](NodeId parent) { return stuck[parent]; })) {
    seen[at] = true;
    path.push_back(at);
  }
  path.erase(path.begin(), std::ranges::find(path, at));
  path.push_back(at);

  Strings names;
  std::string steps;
  for (std::size_t i = 0; i < path.size(); ++i) {
    names.push_back(node(path[i]).unique_id);
    if (i > 0) steps += fmt::format("\n  {} depends on {}", node(path[i - 1]).describe(), node(path[i]).name);
  }
  throw compilation_error("Found a cycle: {}{}", join(names, " --> "), steps)
      .hint("Remove one of these references. A model reads its own table through {{ this }}, not ref().");
}

NodeSet Graph::with_ancestors(NodeSet set, std::size_t depth) const { return spread(std::move(set), parents_, depth); }

NodeSet Graph::with_descendants(NodeSet set, std::size_t depth) const {
  return spread(std::move(set), children_, depth);
}

NodeIds Graph::sorted(const NodeSet& set) const {
  NodeIds ids = members(set);
  std::ranges::sort(ids, [&](NodeId a, NodeId b) { return node(a).unique_id < node(b).unique_id; });
  return ids;
}

NodeIds topological_order(const std::vector<NodeIds>& edges) {
  std::vector<std::uint32_t> waiting(edges.size());
  for (const NodeIds& targets : edges) {
    for (const NodeId to : targets) ++waiting[to];
  }
  NodeIds order;
  for (NodeId id = 0; id < edges.size(); ++id) {
    if (waiting[id] == 0) order.push_back(id);
  }
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (const NodeId to : edges[order[i]]) {
      if (--waiting[to] == 0) order.push_back(to);
    }
  }
  return order;
}

bool is_test(const Node& node) { return node.type == ResourceType::kTest || node.type == ResourceType::kUnitTest; }

bool is_executable(const Node& node) { return manifest_section(node.type) == "nodes"; }

}  // namespace flowstone
