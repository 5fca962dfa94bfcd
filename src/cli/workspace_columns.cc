// The parts of Workspace that trace columns.

#include <algorithm>

#include "cli/workspace.h"
#include "graph/column_paths.h"
#include "jinja/ops.h"
#include "lineage/tracing.h"
#include "run/sessions.h"
#include "run/step.h"

namespace flowstone {

ColumnLineage Workspace::trace_columns(const NodeSet& nodes) const {
  Runtime& runtime = *project_.runtime;
  project_.timings.start("trace columns");
  // A database that cannot be reached stops the command, and does not leave each node untraced.
  Sessions(runtime, 1)[0].connection();
  const Strings selection = runtime.selected_resources;
  lineage::Tracing tracing(runtime);
  RunOptions how = options(Goal::kCompile);
  how.step = [&](Session& session, Node& node) {
    NodeResult result{.node = &node};
    attempt(result, "compile", [&] { tracing.step(session, node); });
    return result;
  };
  SilentProgress silent;
  for (const bool seeds : {true, false}) {
    NodeSet part = nodes;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_.node(id);
      part[id] = nodes[id] && (node.is_refable() || node.type == ResourceType::kSource) &&
                 (node.type == ResourceType::kSeed) == seeds;
    }
    const RunOutcome outcome = run_nodes(runtime, graph_, part, how, silent);
    if (outcome.fatal) throw Error(*outcome.fatal);
    for (const NodeResult& result : outcome.results) {
      if (result.error) throw Error(*result.error);
    }
  }
  runtime.selected_resources = selection;
  std::vector<const Node*> order;
  for (const NodeId id : graph_.order()) order.push_back(&graph_.node(id));
  return tracing.finish(order);
}

NodeSet Workspace::select_by_column(const Criterion& criterion) const {
  NodeSet set(graph_.size());
  const std::vector<Origin> named = named_columns(graph_, jinja::to_string(criterion.value));
  if (named.empty()) return set;
  const std::size_t below = criterion.childrens_parents ? kAnyDepth : criterion.children;
  const ColumnLineage lineage = trace_columns(nodes_around(graph_, named, below > 0));
  std::vector<Origin> starts = matching_columns(lineage, named);
  // A node whose columns are not known may have it.
  for (const Origin& name : starts.empty() ? named : std::vector<Origin>()) {
    if (!lineage.at(name.node).rows.untraced.empty()) starts.push_back({name.node});
  }
  const auto add = [&](const Origin& origin) {
    if (origin.node != nullptr) set[project_.manifest.position_of(origin.node->unique_id).value_or(0)] = true;
  };
  std::ranges::for_each(starts, add);
  for (const Link& link : links_above(lineage, starts, criterion.parents, true)) add(link.from);
  for (const Link& link : links_below(graph_, lineage, starts, below)) add(link.to);
  return criterion.childrens_parents ? graph_.with_ancestors(std::move(set)) : set;
}

}  // namespace flowstone
