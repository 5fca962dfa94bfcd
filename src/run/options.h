#pragma once

#include <cstdint>
#include <functional>

namespace flowstone {

class Session;
struct Node;
struct NodeResult;

/// What is done to each selected node.
enum class Goal : std::uint8_t {
  kCompile,
  kPreview,
  kBuild,  ///< Models are built, seeds loaded and tests run, between the project's hooks.
};

struct RunOptions {
  Goal goal = Goal::kBuild;
  int threads = 1;
  bool tests_gate = false;         ///< Whether a node waits for the tests above it, as in `build`.
  bool fail_fast = false;          ///< Whether the first failure stops all else.
  bool warnings_fail = false;      ///< Whether a test that would warn fails instead.
  bool start_hooks_gate = true;    ///< Whether a failed `on-run-start` hook skips every node.
  bool preview_seeds = false;      ///< Whether a loaded seed's result holds its first rows.
  std::int64_t preview_rows = 10;  ///< Negative for all.
  /// If set, it is done to each node in place of the goal's step. It never throws.
  std::function<NodeResult(Session&, Node&)> step;
};

}  // namespace flowstone
