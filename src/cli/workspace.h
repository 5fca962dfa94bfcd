#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "cli/job.h"
#include "graph/graph.h"
#include "graph/selection.h"
#include "graph/state.h"
#include "manifest/column_lineage.h"
#include "project/project.h"
#include "report/last_runs.h"
#include "report/manifest_json.h"
#include "run/run.h"

namespace flowstone {

/// A parsed project, and the steps that commands on it have in common.
class Workspace {
 public:
  Workspace(const Job& job, Project& project, ManifestWriter& manifest);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  Project& project() const { return project_; }
  const Graph& graph() const { return graph_; }

  /// The nodes of these types that the flags select, or else the query of `--inline`, or what `retry` found.
  NodeSet select(std::vector<ResourceType> types, bool keep_blank = false) const;
  /// Tells the nodes where `--defer-state`, or else `--state`, has their relations. The second call does nothing.
  void defer();
  /// The options that the flags and the profile give.
  RunOptions options(Goal goal) const;
  /// Runs the nodes, with a line for each if they are built or measured.
  RunOutcome execute(const NodeSet& selected, const RunOptions& options) const;
  /// Builds the nodes, with a line for each and a summary.
  Exit build(const NodeSet& selected, const RunOptions& options) const;
  /// Starts to write the manifest, but for the nodes that are about to run. defer() may not follow.
  void write_ahead(const NodeSet& running) const;
  /// Compiles or previews the nodes. Any error is fatal.
  std::vector<NodeResult> inspect(const NodeSet& selected, const RunOptions& options) const;
  /// Whether the command line names the node, rather than merely selects it.
  bool is_named(const Node& node) const;
  void write_results(std::span<const NodeResult> results, double seconds) const;
  /// Writes a file of JSON beside the other artifacts. The value must hold no secret.
  void write_artifact(std::string_view name, const Value& value) const;

  LastRuns last_runs() const;

  /// The lineage of these nodes' columns. It writes nothing to the database.
  ColumnLineage trace_columns(const NodeSet& nodes) const;

 private:
  /// The nodes that a criterion such as `column:orders.amount+` names.
  NodeSet select_by_column(const Criterion& criterion) const;

  const Job& job_;
  Project& project_;
  ManifestWriter& manifest_;
  Graph graph_;
  std::unique_ptr<State> state_;  ///< Null without `--state`.
  bool deferred_ = false;
};

/// Loads the project for `body`. However that ends, manifest.json is then written, once, and the database closed.
Exit with_workspace(const Job& job, const std::function<Exit(Workspace&)>& body);

/// The types that `--resource-type` and `--exclude-resource-type` leave. Those in `extra` come only when asked for.
std::vector<ResourceType> chosen_types(const Job& job, const std::vector<ResourceType>& usual,
                                       const std::vector<ResourceType>& extra = {});

/// The types that `build` takes.
std::vector<ResourceType> built_types(const Job& job);

}  // namespace flowstone
