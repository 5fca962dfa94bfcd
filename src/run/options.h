#pragma once

#include <cstdint>
#include <functional>

#include "graph/ready_queue.h"

namespace flowstone {

class Session;
struct Node;
struct NodeResult;

/// What is done to each selected node.
enum class Goal : std::uint8_t {
  kCompile,
  kPreview,
  kBuild,      ///< Models are built, seeds loaded and tests run.
  kClone,      ///< From each node's `defer_relation`.
  kFreshness,  ///< A stale source has the status kError. One that could not be measured has an error too.
};

struct RunOptions {
  Goal goal = Goal::kBuild;
  int threads = 1;
  WaitFor wait_for = WaitFor::kParents;
  bool runs_hooks = false;          ///< Whether `on-run-start` and `on-run-end` run.
  bool fail_fast = false;           ///< Whether the first failure stops all else.
  bool warnings_fail = false;       ///< Whether a test that would warn fails instead.
  bool start_hooks_gate = true;     ///< Whether a failed `on-run-start` hook skips every node.
  bool shows_failing_rows = false;  ///< Whether the result of a test that finds rows holds a few of them.
  bool preview_seeds = false;       ///< Whether a loaded seed's result holds its first rows.
  std::int64_t preview_rows = 10;   ///< Negative for all.
  /// If set, it is done to each node in place of the goal's step. It never throws.
  std::function<NodeResult(Session&, Node&)> step;
};

}  // namespace flowstone
