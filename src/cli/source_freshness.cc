#include "base/files.h"
#include "cli/commands.h"
#include "cli/workspace.h"
#include "report/artifact.h"
#include "report/summary.h"
#include "testing/freshness.h"

namespace flowstone {
namespace {

Value freshness_row(const NodeResult& result) {
  const std::string& id = result.node->unique_id;
  if (result.error) return Value::dict({{"unique_id", id}, {"error", result.message}, {"status", "runtime error"}});
  const Value common = result_value(result);
  Value row = Value::dict({{"unique_id", id},
                           {"max_loaded_at", result.table["max_loaded_at"]},
                           {"snapshotted_at", result.table["snapshotted_at"]},
                           {"max_loaded_at_time_ago_in_s", result.table["age"]},
                           {"criteria", result.node->fields["freshness"]}});
  for (const std::string_view key : {"status", "adapter_response", "timing", "thread_id", "execution_time"}) {
    row.as_dict().set(key, common[key]);
  }
  return row;
}

void write_sources(const Job& job, const Runtime& runtime, const RunOutcome& outcome) {
  if (!job.is_on("write_json")) return;
  const std::string usual = join_path(join_path(job.invocation.project_dir, runtime.target_path), "sources.json");
  const std::string path = job.is_on("output") ? absolute_path(job.text("output")) : usual;
  ArtifactWriter writer(path, "sources/v3", job.invocation, Value::dict());
  const Value rows = Value::list();
  for (const NodeResult& result : outcome.results) {
    if (result.node->type == ResourceType::kSource && result.status != NodeStatus::kSkipped)
      rows.as_list().push_back(freshness_row(result));
  }
  writer.add("results", rows);
  writer.add("elapsed_time", outcome.seconds);
  writer.commit();
  report_artifact(job.log, "FreshnessResult", path);
}

}  // namespace

Exit source_freshness_command(const Job& job) {
  return with_workspace(job, [&](Workspace& workspace) {
    NodeSet sources = workspace.select({ResourceType::kSource});
    for (NodeId id = 0; id < sources.size(); ++id) {
      if (sources[id] && !has_freshness(workspace.graph().node(id))) sources[id] = false;
    }
    RunOptions options = workspace.options(Goal::kFreshness);
    const Value& hooks = job.invocation.args["source_freshness_run_project_hooks"];
    options.runs_hooks = hooks.is_absent() || hooks.truthy();
    const RunOutcome outcome = workspace.execute(sources, options);
    write_sources(job, *workspace.project().runtime, outcome);
    if (job.is_on("write_json")) workspace.last_runs().record(outcome.results);
    if (outcome.fatal) throw Error(*outcome.fatal);
    for (const NodeResult& result : outcome.results) {
      if (result.error) report_failure(job.log, result);
    }
    job.say("FreshnessCheckComplete", "Done.");
    return outcome.succeeded() ? Exit::kSuccess : Exit::kFailure;
  });
}

}  // namespace flowstone
