#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "context/outlook.h"
#include "plan/node_plan.h"

namespace flowstone::plan {

/// Finds out what `build` would do, node by node, and writes nothing. docs/plan.md has the rules.
class Planner {
 public:
  /// `selected` has a flag for each node of the manifest. With `diffs`, one session must take all nodes.
  Planner(Runtime& runtime, std::vector<bool> selected, bool diffs);

  /// Takes the project's `on-run-start` hooks. It comes before any node.
  void start(Session& session, std::span<Node* const> hooks);
  /// Call it for each node after those above it, on any thread. It throws what would stop the build.
  void step(Session& session, Node& node);
  /// What step() has found.
  Forecast& forecast_of(const Node& node) { return forecasts_[position_of(node)]; }
  /// Whether the build may change what an exposure reads. Call it after the last step.
  bool reaches(const Node& exposure);

 private:
  std::size_t position_of(const Node& node) const { return runtime_.manifest.position_of(node.unique_id).value_or(0); }
  const StoredView* stored_view(const Node& node) const;
  const Columns* stored_table(const Node& node) const;
  /// For a built-in test that reads one column and nothing else, all that decides whether it binds. Otherwise "".
  std::string shape_of(const Node& test) const;
  // The caller holds the mutex for these.
  Effect above(const Node& node);
  Effect effect_of(const Node& node);

  Runtime& runtime_;
  Outlook outlook_;
  const std::vector<bool> selected_;
  const bool diffs_;
  std::unique_ptr<Comparer> comparer_;
  std::multimap<std::string, StoredView> views_;  ///< By their own names, in lower case.
  std::unordered_map<std::string, Columns> tables_;
  std::set<const Node*> fed_;  ///< The shared targets of the selected materialized views.
  Strings hook_names_;
  std::vector<Forecast> forecasts_;
  std::mutex mutex_;
  std::vector<std::optional<Effect>> effects_;
  std::set<std::string> bound_;  ///< The shapes of the tests that have been bound.
};

}  // namespace flowstone::plan
