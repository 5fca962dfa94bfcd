#include "base/files.h"
#include "cli/commands.h"
#include "cli/workspace.h"
#include "report/artifact.h"
#include "report/summary.h"
#include "run/errands.h"
#include "testing/freshness.h"

namespace flowstone {
namespace {

void write_sources(const Job& job, const Runtime& runtime, const FreshnessOutcome& outcome) {
  if (!job.is_on("write_json")) return;
  const std::string usual = join_path(join_path(job.invocation.project_dir, runtime.target_path), "sources.json");
  ArtifactWriter writer(job.is_on("output") ? absolute_path(job.text("output")) : usual, "sources/v3", job.invocation,
                        Value::dict());
  writer.add("results", outcome.rows);
  writer.add("elapsed_time", outcome.run.seconds);
  writer.commit();
}

}  // namespace

Exit source_freshness_command(const Job& job) {
  return with_workspace(job, [&](Workspace& workspace) {
    std::vector<Node*> sources = workspace.nodes_of(workspace.select({ResourceType::kSource}));
    std::erase_if(sources, [](const Node* source) { return !has_freshness(*source); });
    const RunOptions options = workspace.options(Goal::kBuild);
    ProgressLines progress = workspace.announce(sources.size(), options, true);
    const Value& hooks = job.invocation.args["source_freshness_run_project_hooks"];
    Runtime& runtime = *workspace.project().runtime;
    const FreshnessOutcome outcome =
        check_freshness(runtime, sources, options, hooks.is_absent() || hooks.truthy(), progress);
    write_sources(job, runtime, outcome);
    if (outcome.run.fatal) throw Error(*outcome.run.fatal);
    for (const NodeResult& result : outcome.run.results) {
      if (result.error) report_failure(job.log, result);
    }
    job.say("FreshnessCheckComplete", "Done.");
    return outcome.run.succeeded() ? Exit::kSuccess : Exit::kFailure;
  });
}

}  // namespace flowstone
