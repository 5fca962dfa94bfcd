#include "graph/audits.h"

#include <algorithm>
#include <cstdint>
#include <unordered_set>
#include <utility>

namespace flowstone {
namespace {

/// Whether a test may be run ahead of the selected views that it reads.
enum class Views : std::uint8_t { kAhead, kInTurn };

class Planner {
 public:
  Planner(const Graph& graph, const NodeSet& selected, const Holding& holding, std::vector<NodeIds>& edges)
      : graph_(graph), selected_(selected), holding_(holding), edges_(edges) {}

  Audits plan() {
    for (const NodeId id : graph_.sorted(selected_)) {
      if (graph_.node(id).type == ResourceType::kTest && !place(id, Views::kAhead)) place(id, Views::kInTurn);
    }
    for (auto& [node, tests] : audits_) {
      std::stable_partition(tests.begin(), tests.end(), [&](const AuditedTest& test) { return !is_ahead(test); });
    }
    return std::move(audits_);
  }

 private:
  bool is_built(NodeId id) const { return selected_[id] && !graph_.node(id).is_ephemeral(); }
  bool is_ahead(const AuditedTest& test) const {
    return std::ranges::any_of(test.between, [&](NodeId id) { return is_built(id); });
  }
  bool sees_through(NodeId id, Views views) const {
    return holding_.see_through[id] && (views == Views::kAhead || !is_built(id));
  }

  /// Appends the node, after what is read through it.
  void collect(NodeId id, Views views, std::unordered_set<NodeId>& seen, NodeIds& read) const {
    if (!seen.insert(id).second) return;
    if (sees_through(id, views)) {
      for (const NodeId parent : graph_.parents(id)) collect(parent, views, seen, read);
    }
    read.push_back(id);
  }

  /// Adds the test to an audit, if one can take it. True if that audit is sure to be its last.
  bool place(NodeId test, Views views) {
    const Value& attached = graph_.node(test).fields["attached_node"];
    const auto is_attached = [&](NodeId id) {
      return attached.is_string() && graph_.node(id).unique_id == attached.as_string();
    };
    NodeIds parents = graph_.parents(test);
    std::stable_partition(parents.begin(), parents.end(), is_attached);
    std::unordered_set<NodeId> seen;
    NodeIds read;
    for (const NodeId parent : parents) collect(parent, views, seen, read);

    for (const NodeId last : read) {
      if (!holding_.waits[last] || (sees_through(last, views) && !is_attached(last))) continue;
      AuditedTest audited = divide(test, last, read, views);
      if (precedes_any(last, audited.beside)) continue;
      for (const NodeId other : audited.beside) edges_[other].push_back(last);
      return !is_ahead(audits_[last].emplace_back(std::move(audited)));
    }
    return false;
  }

  AuditedTest divide(NodeId test, NodeId last, const NodeIds& read, Views views) const {
    AuditedTest audited{.test = test};
    std::unordered_set<NodeId> changed = {last};
    const auto is_changed = [&](NodeId id) { return changed.contains(id); };
    for (const NodeId id : read) {
      if (id == last) continue;
      if (sees_through(id, views) && std::ranges::any_of(graph_.parents(id), is_changed)) {
        changed.insert(id);
        audited.between.push_back(id);
      } else if (is_built(id)) {
        audited.beside.push_back(id);
      }
    }
    return audited;
  }

  bool precedes_any(NodeId from, const NodeIds& others) const {
    if (others.empty()) return false;
    NodeSet reached(edges_.size());
    for (NodeIds open = {from}; !open.empty();) {
      const NodeId vertex = open.back();
      open.pop_back();
      if (!reached[vertex]) open.insert(open.end(), edges_[vertex].begin(), edges_[vertex].end());
      reached[vertex] = true;
    }
    return std::ranges::any_of(others, [&](NodeId id) -> bool { return reached[id]; });
  }

  const Graph& graph_;
  const NodeSet& selected_;
  const Holding& holding_;
  std::vector<NodeIds>& edges_;
  Audits audits_;
};

}  // namespace

Audits plan_audits(const Graph& graph, const NodeSet& selected, const Holding& holding, std::vector<NodeIds>& edges) {
  return holding.waits.empty() ? Audits() : Planner(graph, selected, holding, edges).plan();
}

}  // namespace flowstone
