#include "graph/gates.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <span>

namespace flowstone {
namespace {

/// One bit for each gate of a batch.
using Mask = std::uint64_t;
constexpr std::size_t kBatch = std::numeric_limits<Mask>::digits;

/// The gate of the tests that have these parents.
struct Gate {
  NodeIds parents;
  NodeId vertex = 0;
};

class Gating {
 public:
  Gating(const Graph& graph, const NodeSet& selected)
      : graph_(graph), edges_(graph.size()), entries_(graph.size()), waits_(graph.size()) {
    std::iota(entries_.begin(), entries_.end(), 0);
    std::map<NodeIds, NodeId> gates;
    for (const NodeId id : graph.order()) {
      const Node& node = graph.node(id);
      if (!is_test(node)) {
        upstream_.push_back(id);
        waits_[id] = is_executable(node);
      } else if (selected[id] && node.type == ResourceType::kTest && !graph.parents(id).empty()) {
        const auto [gate, is_new] = gates.try_emplace(graph.parents(id));
        if (is_new) gate->second = add_vertex();
        edges_[id].push_back(gate->second);
      }
    }
    add_graph_edges(selected);
    add_gates(gates);
  }

  std::vector<NodeIds> take() { return std::move(edges_); }

 private:
  NodeId add_vertex() {
    edges_.emplace_back();
    return static_cast<NodeId>(edges_.size() - 1);
  }

  void add_graph_edges(const NodeSet& selected) {
    const auto precedes_model = [&](NodeId id) {
      return selected[id] && graph_.node(id).type == ResourceType::kUnitTest && graph_.parents(id).size() == 1;
    };
    std::map<NodeId, NodeId> last_tests;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!precedes_model(id)) continue;
      const NodeId model = graph_.parents(id).front();
      if (entries_[model] == model) entries_[model] = add_vertex();
      NodeId& previous = last_tests.try_emplace(model, entries_[model]).first->second;
      edges_[previous].push_back(id);
      previous = id;
      edges_[id].push_back(model);
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (precedes_model(id)) continue;
      for (const NodeId parent : graph_.parents(id)) edges_[parent].push_back(entries_[id]);
    }
  }

  void add_gates(const std::map<NodeIds, NodeId>& gates) {
    std::map<NodeId, NodeId> single;
    std::vector<Gate> shared;
    for (const auto& [parents, vertex] : gates) {
      if (parents.size() == 1) {
        single[parents.front()] = vertex;
      } else {
        shared.push_back({parents, vertex});
      }
    }
    add_single_gates(single);
    // A batch takes one pass for each parent of its widest gate, so wide gates go together.
    std::ranges::stable_sort(shared, {}, [](const Gate& gate) { return gate.parents.size(); });
    for (std::size_t i = 0; i < shared.size(); i += kBatch) {
      add_shared_gates(std::span(shared).subspan(i, std::min(kBatch, shared.size() - i)));
    }
  }

  /// Tests of one node hold back its children. A child that does not wait, such as a function, passes that on.
  void add_single_gates(std::map<NodeId, NodeId>& gates) {
    for (const NodeId id : upstream_) {
      const auto gate = gates.find(id);
      if (gate == gates.end()) continue;
      for (const NodeId child : graph_.children(id)) {
        if (is_test(graph_.node(child))) continue;
        if (!waits_[child] && !gates.contains(child)) gates[child] = add_vertex();
        edges_[gate->second].push_back(waits_[child] ? entries_[child] : gates[child]);
      }
    }
  }

  /// For each node, the gates whose parents are all among its ancestors.
  std::vector<Mask> gates_above(std::span<const Gate> batch) const {
    std::vector<Mask> above(graph_.size(), ~Mask{0});
    for (std::size_t slot = 0; slot < batch.back().parents.size(); ++slot) {
      std::vector<Mask> reached(graph_.size());
      for (std::size_t bit = 0; bit < batch.size(); ++bit) {
        const NodeIds& parents = batch[bit].parents;
        reached[parents[std::min(slot, parents.size() - 1)]] |= Mask{1} << bit;
      }
      for (const NodeId id : upstream_) {
        Mask inherited = 0;
        for (const NodeId parent : graph_.parents(id)) inherited |= reached[parent];
        above[id] &= inherited;
        reached[id] |= inherited;
      }
    }
    return above;
  }

  /// Only the topmost nodes below a gate get an edge from it. The rest wait for those.
  void add_shared_gates(std::span<const Gate> batch) {
    const std::vector<Mask> above = gates_above(batch);
    std::vector<Mask> held(graph_.size());
    for (const NodeId id : upstream_) {
      for (const NodeId parent : graph_.parents(id)) held[id] |= held[parent];
      if (!waits_[id]) continue;
      for (Mask fresh = above[id] & ~held[id]; fresh != 0; fresh &= fresh - 1) {
        edges_[batch[std::countr_zero(fresh)].vertex].push_back(entries_[id]);
      }
      held[id] |= above[id];
    }
  }

  const Graph& graph_;
  std::vector<NodeIds> edges_;
  NodeIds entries_;   ///< Where the edges into a node end: at the node, or at the gate before its unit tests.
  NodeSet waits_;     ///< Whether tests hold it back. They do not hold back an exposure, for one.
  NodeIds upstream_;  ///< All but the tests, each after its parents.
};

}  // namespace

std::vector<NodeIds> edges_with_test_gates(const Graph& graph, const NodeSet& selected) {
  return Gating(graph, selected).take();
}

}  // namespace flowstone
