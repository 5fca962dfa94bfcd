#include "run/holding.h"

#include <algorithm>
#include <set>
#include <string>

#include "manifest/model_config.h"
#include "manifest/views.h"
#include "materialize/build.h"

namespace flowstone {
namespace {

constexpr std::string_view kConfig = "test_before_publish";

/// The config outranks the flag.
bool asks_to_wait(const Runtime& runtime, const Node& node) {
  if (!node.is_refable() || node.is_ephemeral()) return false;
  const bool by_flag = runtime.invocation.args[kConfig].truthy();
  // Typing every node's configs in turn would hold up the start of a large run.
  if (node.config[kConfig].is_nothing() && node.config["meta"][kConfig].is_nothing()) return by_flag;
  return ModelConfig(node).test_before_publish->value_or(by_flag);
}

/// Why the materialization has no moment at which its write is ready and unseen; "" if it may have one.
std::string_view obstacle(const Runtime& runtime, const Node& node, const std::set<const Node*>& view_targets) {
  if (view_targets.contains(&node)) return "it is the target of a materialized view, which writes rows as they arrive";
  if (find_custom(runtime, node) != nullptr) return "";
  const std::string_view name = node.materialized();
  if (name == "materialized_view") return "it is a materialized view, which writes rows as they arrive";
  if (name == "dictionary") return "it is a dictionary, which loads its rows by itself";
  return name == "table_function" ? "it is a table function" : "";
}

/// Whether a copy of the view can be made under another name, with nothing run before or after it.
bool is_plain_view(const Runtime& runtime, const Node& node) {
  const ModelConfig config(node);
  return config.pre_hooks.empty() && config.sql_header.empty() && find_custom(runtime, node) == nullptr;
}

bool is_view(const Node& node) { return node.type == ResourceType::kModel && node.materialized() == "view"; }

void report_unselected(Events& events, const std::set<std::string>& tests) {
  constexpr std::size_t kMostNamed = 3;
  if (tests.empty()) return;
  Strings names(tests.begin(), tests.end());
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.emplace_back("...");
  }
  events.emit({"Note", Level::kInfo,
               fmt::format("`{}` waits only for the tests that `build` selects. This run publishes without {}: {}",
                           kConfig, count_of(tests.size(), "test"), join(names, ", "))});
}

}  // namespace

Holding find_holding(const Runtime& runtime, const Graph& graph, const NodeSet& selected) {
  Holding holding{NodeSet(graph.size()), NodeSet(graph.size())};
  std::set<const Node*> view_targets;
  for (const Node& node : runtime.manifest.nodes) {
    if (is_view_model(node) && node.enabled()) view_targets.insert(declared_target(runtime.manifest, node));
  }
  std::set<std::string> unselected;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    if (!selected[id] || !asks_to_wait(runtime, node)) continue;
    bool is_tested = false;
    for (const NodeId child : graph.children(id)) {
      const Node& test = graph.node(child);
      if (test.type != ResourceType::kTest || !test.enabled()) continue;
      is_tested = is_tested || selected[child];
      if (!selected[child]) unselected.insert(test.name);
    }
    const std::string_view reason = obstacle(runtime, node, view_targets);
    holding.waits[id] = reason.empty();
    if (is_tested && !reason.empty()) report_unheld(runtime.events, node, reason);
  }
  report_unselected(runtime.events, unselected);
  if (std::ranges::count(holding.waits, true) == 0) return {};
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    holding.see_through[id] = node.is_ephemeral() ||
                              (is_view(node) && (!selected[id] || (holding.waits[id] && is_plain_view(runtime, node))));
  }
  return holding;
}

NodeSet with_tests_to_repeat(const Runtime& runtime, const Graph& graph, NodeSet selected, const NodeSet& passed) {
  NodeSet changes(graph.size());
  for (const NodeId id : graph.order()) {
    const Node& node = graph.node(id);
    const bool reads_change = std::ranges::any_of(graph.parents(id), [&](NodeId up) -> bool { return changes[up]; });
    changes[id] =
        (selected[id] && asks_to_wait(runtime, node)) || (reads_change && (node.is_ephemeral() || is_view(node)));
    if (reads_change && passed[id]) selected[id] = true;
  }
  return selected;
}

void report_unheld(Events& events, const Node& node, std::string_view reason) {
  events.emit({"CannotTestBeforePublish", Level::kWarn,
               fmt::format("`{}` cannot hold back the {}: {}. Its tests run after it is published.", kConfig,
                           node.describe(), reason),
               &node});
}

}  // namespace flowstone
