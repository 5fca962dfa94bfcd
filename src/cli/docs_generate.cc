#include "base/files.h"
#include "cli/commands.h"
#include "cli/workspace.h"
#include "jinja/json.h"
#include "jinja/ops.h"
#include "report/artifact.h"
#include "report/last_runs.h"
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

/// None if `verify` has left no such file.
Value read_verification(const std::string& path) {
  if (!is_file(path)) return {};
  try {
    return jinja::from_json(read_file(path));
  } catch (const Error& error) {
    throw runtime_error("{} is damaged: {}", path, error.cause).hint("Delete it, or run `flowstone verify` again.");
  }
}

void write_site(const Job& job, const Project& project, const std::string& target, const CatalogReport& catalog,
                Strings assets) {
  const SiteFacts facts{.engine = project.target.type,
                        .target = project.target.name,
                        .runs = read_last_runs(target, project.target.name),
                        .verification = read_verification(join_path(target, "verify.json")),
                        .assets = std::move(assets)};
  for (const Value& relations : {catalog.nodes, catalog.sources}) facts.catalog.as_dict().update(relations.as_dict());
  const std::string page = site_page(site_data(project.manifest, facts));
  replace_file(join_path(target, "index.html"), page);
  if (job.is_on("static")) replace_file(join_path(target, "static_index.html"), page);
  job.say("Note", "Site written to " + join_path(target, "index.html"));
}

Exit generate(const Job& job, Workspace& workspace) {
  using enum ResourceType;
  const NodeSet selected = workspace.select({kModel, kTest, kSnapshot, kAnalysis, kOperation, kSeed, kSource}, true);
  if (job.is_on("compile")) {
    NodeSet compiled = selected;
    for (NodeId id = 0; id < compiled.size(); ++id) {
      if (workspace.graph().node(id).type == kSource) compiled[id] = false;
    }
    workspace.inspect(compiled, workspace.options(Goal::kCompile));
  }
  const Project& project = workspace.project();
  const std::string target = absolute_path(join_path(job.invocation.project_dir, project.runtime->target_path));
  Strings assets = copy_assets(job, project.manifest.root(), target);
  const CatalogReport catalog = build_catalog(job, workspace, selected);
  write_catalog(job, join_path(target, "catalog.json"), catalog);
  write_site(job, project, target, catalog, std::move(assets));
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
