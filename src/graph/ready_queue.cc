#include "graph/ready_queue.h"

#include <algorithm>

#include "graph/gates.h"
#include "graph/view_order.h"

namespace flowstone {
namespace {

std::vector<NodeIds> edges_of(const Graph& graph, const NodeSet& selected, WaitFor wait_for) {
  std::vector<NodeIds> edges(graph.size());
  if (wait_for == WaitFor::kNothing) return edges;
  if (wait_for == WaitFor::kTests) {
    edges = edges_with_test_gates(graph, selected);
  } else {
    for (NodeId id = 0; id < graph.size(); ++id) edges[id] = graph.children(id);
  }
  add_view_edges(graph, selected, edges);
  return edges;
}

}  // namespace

ReadyQueue::ReadyQueue(const Graph& graph, const NodeSet& selected, WaitFor wait_for, const Holding& holding)
    : graph_(graph),
      edges_(edges_of(graph, selected, wait_for)),
      waiting_(edges_.size()),
      blocked_by_(edges_.size()),
      ranks_(edges_.size(), kNoWork) {
  for (const NodeIds& targets : edges_) blocking_.push_back(targets.size());
  audits_ = plan_audits(graph, selected, holding, edges_);
  rank(selected);
  unfinished_ = ranked_.size();
  for (const NodeIds& targets : edges_) {
    for (const NodeId to : targets) ++waiting_[to];
  }
  NodeIds roots;
  for (NodeId vertex = 0; vertex < edges_.size(); ++vertex) {
    if (waiting_[vertex] == 0) roots.push_back(vertex);
  }
  open(std::move(roots));
}

void ReadyQueue::rank(const NodeSet& selected) {
  std::vector<std::uint32_t> work_below(edges_.size());
  NodeIds order = topological_order(edges_);
  std::ranges::reverse(order);
  for (const NodeId vertex : order) {
    for (const NodeId to : edges_[vertex]) work_below[vertex] = std::max(work_below[vertex], work_below[to]);
    if (vertex < selected.size() && selected[vertex]) ++work_below[vertex];
  }
  ranked_ = graph_.sorted(selected);
  std::ranges::stable_sort(ranked_, [&](NodeId a, NodeId b) { return work_below[a] > work_below[b]; });
  for (std::uint32_t i = 0; i < ranked_.size(); ++i) ranks_[ranked_[i]] = i;
}

std::span<const AuditedTest> ReadyQueue::audit_of(NodeId id) const {
  const auto found = audits_.find(id);
  return found == audits_.end() ? std::span<const AuditedTest>() : std::span(found->second);
}

std::optional<ReadyQueue::Step> ReadyQueue::next() {
  if (ready_.empty()) return std::nullopt;
  const NodeId id = ranked_[ready_.extract(ready_.begin()).value()];
  return Step{id, blocked_by_[id]};
}

void ReadyQueue::finish(NodeId id, bool failed) {
  --unfinished_;
  if (failed) blocked_by_[id] = &graph_.node(id);
  NodeIds freed;
  release(id, freed);
  open(std::move(freed));
}

void ReadyQueue::open(NodeIds vertices) {
  while (!vertices.empty()) {
    const NodeId vertex = vertices.back();
    vertices.pop_back();
    if (ranks_[vertex] == kNoWork) {
      release(vertex, vertices);
    } else {
      ready_.insert(ranks_[vertex]);
    }
  }
}

void ReadyQueue::release(NodeId vertex, NodeIds& freed) {
  for (std::size_t i = 0; i < edges_[vertex].size(); ++i) {
    const NodeId to = edges_[vertex][i];
    const Node* cause = i < blocking_[vertex] ? blocked_by_[vertex] : nullptr;
    if (cause != nullptr && (blocked_by_[to] == nullptr || cause->is_ephemeral())) blocked_by_[to] = cause;
    if (--waiting_[to] == 0) freed.push_back(to);
  }
}

}  // namespace flowstone
