#include "base/files.h"
#include "cli/commands.h"
#include "cli/workspace.h"
#include "jinja/ops.h"
#include "report/artifact.h"
#include "report/column_lineage.h"
#include "report/site.h"
#include "report/site_data.h"
#include "run/catalog.h"

namespace flowstone {
namespace {

/// Descriptions link to these files, relative to the artifacts. Gives their paths.
Strings copy_assets(const Job& job, const Package& root, const std::string& target) {
  Strings paths;
  for (const std::string& folder : texts_of(root.settings["asset-paths"])) {
    const std::string from = absolute_path(join_path(root.root, folder));
    const std::string to = absolute_path(join_path(target, folder));
    if (!to.starts_with(target + "/") || target.starts_with(from + "/")) {
      job.log.warn({"Note", Level::kWarn,
                    fmt::format("The asset path '{}' is not copied: it is no folder inside the project.", folder)});
      continue;
    }
    for (const std::string& file : list_files(from)) {
      write_file(join_path(to, file), read_file(join_path(from, file)));
      paths.push_back(join_path(to, file).substr(target.size() + 1));
    }
  }
  return paths;
}

CatalogReport build_catalog(const Job& job, const Workspace& workspace, const NodeSet& selected) {
  if (job.is_on("empty_catalog")) return {};
  job.say("BuildingCatalog", "Building catalog");
  std::vector<const Node*> nodes;
  for (const NodeId id : workspace.graph().sorted(selected)) nodes.push_back(&workspace.graph().node(id));
  return read_catalog(*workspace.project().runtime, nodes);
}

void write_catalog(const Job& job, const std::string& path, const CatalogReport& catalog) {
  ArtifactWriter writer(path, "catalog/v1", job.invocation, Value::dict());
  writer.add("nodes", catalog.nodes);
  writer.add("sources", catalog.sources);
  writer.add("errors", catalog.errors.empty() ? Value() : Value::list_of(catalog.errors));
  writer.commit();
  for (const std::string& error : catalog.errors) {
    job.log.emit({"CatalogGenerationError", Level::kError, "Encountered an error while generating catalog: " + error});
  }
  job.log.emit({"CatalogWritten", Level::kInfo, "Catalog written to " + path, nullptr, Value::dict({{"path", path}})});
}

/// Gives the first error. The site is most needed when a node is broken, so that stops nothing yet, and becomes the
/// node's last result there.
std::optional<Error> compile_nodes(Workspace& workspace, NodeSet nodes, const SiteFacts& facts) {
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (workspace.graph().node(id).type == ResourceType::kSource) nodes[id] = false;
  }
  RunOptions options = workspace.options(Goal::kCompile);
  options.fail_fast = false;
  const RunOutcome outcome = workspace.execute(nodes, options);
  workspace.write_results(outcome.results, outcome.seconds);
  if (outcome.fatal) throw Error(*outcome.fatal);
  std::optional<Error> first;
  for (const NodeResult& result : outcome.results) {
    if (!result.error) continue;
    if (!first) first = result.error;
    // A node that was skipped may fail here for want of its parent, which is then the cause.
    const Value& last = facts.outcomes["run"][result.node->unique_id];
    if (last["blocked_by"].is_absent() || last["edited"].truthy())
      facts.outcomes["run"].as_dict().set(result.node->unique_id, workspace.last_runs().run_of(result));
  }
  return first;
}

ColumnLineage trace_columns(const Job& job, const Workspace& workspace, const NodeSet& selected) {
  // With both flags, the command does not connect.
  if (!job.is_on("compile") && job.is_on("empty_catalog")) return {};
  return workspace.trace_columns(selected);
}

Exit generate(const Job& job, Workspace& workspace) {
  using enum ResourceType;
  const NodeSet selected = workspace.select({kModel, kTest, kSnapshot, kAnalysis, kOperation, kSeed, kSource}, true);
  const Project& project = workspace.project();
  SiteFacts facts{
      .engine = project.target.type, .target = project.target.name, .outcomes = workspace.last_runs().read()};
  const std::optional<Error> fault = job.is_on("compile") ? compile_nodes(workspace, selected, facts) : std::nullopt;
  const std::string target = absolute_path(join_path(job.invocation.project_dir, project.runtime->target_path));
  facts.assets = copy_assets(job, project.manifest.root(), target);
  CatalogReport catalog;
  try {
    catalog = build_catalog(job, workspace, selected);
    facts.lineage = trace_columns(job, workspace, selected);
  } catch (const Error& error) {
    throw Error(fault.value_or(error));
  }
  write_catalog(job, join_path(target, "catalog.json"), catalog);
  const Value metadata = Value::dict({{"invocation_id", job.invocation.id}, {"generated_at", iso_timestamp(now())}});
  workspace.write_artifact("column_lineage.json",
                           Value::dict({{"metadata", metadata}, {"nodes", column_lineage_value(facts.lineage)}}));

  for (const Value& relations : {catalog.nodes, catalog.sources}) facts.catalog.as_dict().update(relations.as_dict());
  const std::string page = site_page(site_data(project.manifest, facts));
  replace_file(join_path(target, "index.html"), page);
  if (job.is_on("static")) replace_file(join_path(target, "static_index.html"), page);
  job.say("Note", "Site written to " + join_path(target, "index.html"));
  if (fault) throw Error(*fault);
  return catalog.errors.empty() ? Exit::kSuccess : Exit::kFailure;
}

}  // namespace

Exit docs_generate_command(const Job& job) {
  // Without compiling, the manifest of an earlier command is the better one, and is kept.
  Invocation invocation = job.invocation;
  invocation.args = jinja::to_dict(invocation.args);
  if (!job.is_on("compile")) invocation.args.as_dict().set("write_json", false);
  return with_workspace({invocation, job.log, job.operand, job.flags},
                        [&](Workspace& workspace) { return generate(job, workspace); });
}

}  // namespace flowstone
