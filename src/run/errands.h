#pragma once

#include <vector>

#include "run/run.h"

// Runs in which no node waits for another. Every session is closed when one returns.
namespace flowstone {

/// Makes the schemas, then clones each node from its `defer_relation`. The project's hooks do not run.
RunOutcome clone_nodes(Runtime& runtime, const std::vector<Node*>& nodes, const RunOptions& options,
                       RunProgress& progress);

struct FreshnessOutcome {
  /// A source that is stale has the status kError. One that could not be measured has an error too.
  RunOutcome run;
  Value rows = Value::list();  ///< The `results` of sources.json.
};

/// Checks each source, between the project's hooks if `with_hooks`.
FreshnessOutcome check_freshness(Runtime& runtime, const std::vector<Node*>& sources, const RunOptions& options,
                                 bool with_hooks, RunProgress& progress);

/// Renders and runs the statements of `run-operation --sql`, and commits them.
NodeResult run_statements(Runtime& runtime, Node& statements);

}  // namespace flowstone
