#pragma once

#include <span>
#include <string>
#include <utility>

#include "manifest/events.h"
#include "manifest/manifest.h"

namespace flowstone {

/// How each node last ended on one target, and what `verify` last found, for the docs site. run_results.json and
/// verify.json cannot tell: they know only the last command.
struct LastRuns {
  const Manifest& manifest;
  std::string path;
  std::string target;  ///< The name of the profile's output.
  Instant at = 0;      ///< When the command started. All its entries have this time, which so orders the commands.

  /// Other nodes keep their entries. A table that was made anew loses its verdict.
  void record(std::span<const NodeResult> results) const;
  /// Each verdict is a dict as in verify.json.
  void record_verdicts(std::span<const std::pair<const Node*, Value>> verdicts) const;

  /// The `Run` of site/project.js.
  Value run_of(const NodeResult& result) const;
  /// `{run, verify}`, each a dict by unique id. What was recorded of another relation is left out, and an entry from
  /// before the node's last edit has `edited`.
  Value read() const;
};

}  // namespace flowstone
