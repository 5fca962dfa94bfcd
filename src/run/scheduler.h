#pragma once

#include <vector>

#include "context/runtime.h"
#include "graph/graph.h"
#include "manifest/events.h"
#include "run/options.h"

namespace flowstone {

/// Takes the selected nodes through their steps on `options.threads` workers, each with one session.
/// Results are in the order in which they came. After `fail_fast` has stopped the run, what had not finished is
/// skipped; after an interrupt, what had not started has no result. An ephemeral model that is built has none either.
std::vector<NodeResult> schedule(Runtime& runtime, const Graph& graph, const NodeSet& selected, const Holding& holding,
                                 const RunOptions& options, RunProgress& progress);

}  // namespace flowstone
