#pragma once

#include <optional>
#include <vector>

#include "context/runtime.h"
#include "graph/graph.h"
#include "manifest/events.h"
#include "run/options.h"

namespace flowstone {

struct RunOutcome {
  std::vector<NodeResult> results;  ///< The results of the nodes, and of the project's hooks.
  double seconds = 0;
  /// What cut the run short, such as an interrupt. The results so far are still to be reported.
  std::optional<Error> fatal;

  /// Whether nothing failed, and nothing but exposures was skipped.
  bool succeeded() const;
};

/// One whole run: the schemas that the nodes will write to, `on-run-start`, the nodes and `on-run-end`.
/// Every session is closed when it returns.
RunOutcome run_nodes(Runtime& runtime, const Graph& graph, const NodeSet& selected, const RunOptions& options,
                     RunProgress& progress);

/// Calls a macro with a dict of keyword arguments. `name` may have a package in front. `subject` becomes the node that
/// the result is about. Throws only if there is no such macro.
NodeResult run_macro(Runtime& runtime, std::string_view name, const Value& arguments, Node& subject);

/// Renders and runs the statements of `run-operation --sql`, and commits them.
NodeResult run_statements(Runtime& runtime, Node& statements);

}  // namespace flowstone
