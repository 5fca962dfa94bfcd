#include "graph/view_order.h"

#include <algorithm>
#include <unordered_map>

#include "manifest/views.h"

namespace flowstone {
namespace {

bool reaches(const std::vector<NodeIds>& edges, NodeId from, NodeId to) {
  std::vector<bool> seen(edges.size());
  for (NodeIds open = {from}; !open.empty();) {
    const NodeId vertex = open.back();
    open.pop_back();
    if (vertex == to) return true;
    if (!seen[vertex]) open.insert(open.end(), edges[vertex].begin(), edges[vertex].end());
    seen[vertex] = true;
  }
  return false;
}

void add_edge(std::vector<NodeIds>& edges, NodeId from, NodeId to) {
  if (std::ranges::count(edges[from], to) == 0 && !reaches(edges, to, from)) edges[from].push_back(to);
}

}  // namespace

void add_view_edges(const Graph& graph, const NodeSet& selected, std::vector<NodeIds>& edges) {
  NodeIds views;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_view_model(graph.node(id))) views.push_back(id);
  }
  if (views.empty()) return;
  std::unordered_map<const Node*, NodeId> ids;
  for (NodeId id = 0; id < graph.size(); ++id) ids.emplace(&graph.node(id), id);

  for (const NodeId view : views) {
    if (selected[view]) {
      for (const Node* parent : refresh_parents(graph.manifest(), graph.node(view)))
        add_edge(edges, ids.at(parent), view);
    }
    const Node* target = declared_target(graph.manifest(), graph.node(view));
    if (target == nullptr || !selected[ids.at(target)]) continue;
    for (const NodeId source : graph.parents(view)) add_edge(edges, source, ids.at(target));
  }
}

}  // namespace flowstone
