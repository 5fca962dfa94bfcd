#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "base/threads.h"
#include "manifest/invocation.h"
#include "manifest/manifest.h"
#include "manifest/relation.h"
#include "report/artifact.h"

namespace flowstone {

/// Writes manifest.json, in dbt's schema v12, and semantic_manifest.json beside it.
class ManifestWriter {
 public:
  ManifestWriter(std::string path, const Manifest& manifest, const Invocation& invocation, std::string_view engine_type,
                 PartPolicy quoting);

  /// Writes all but the nodes that are about to run, on a core that the run leaves idle. Those will come last.
  /// `running` has an item for each node, and is only a hint. From now on only Node::compiled may change.
  void work_ahead(const std::vector<bool>& running);
  void finish();

 private:
  using Positions = std::vector<std::size_t>;

  void write_early();
  void add_nodes(const Positions& positions, bool as_parsed);
  /// The section's nodes that are written after the run, those that are written ahead of it, or without `late` all.
  Positions positions_of(std::string_view section, std::optional<bool> late) const;

  std::string path_;
  const Manifest& manifest_;
  const Invocation& invocation_;
  Value metadata_;
  // By position.
  std::vector<bool> late_;
  std::vector<std::string_view> sections_;
  std::optional<ArtifactWriter> writer_;
  std::atomic<bool> alone_ = false;
  std::optional<Thread> thread_;
};

}  // namespace flowstone
