#include <algorithm>

#include "cli/commands.h"
#include "cli/workspace.h"
#include "jinja/json.h"
#include "jinja/ops.h"
#include "plan/planner.h"
#include "report/colour.h"
#include "report/json_text.h"
#include "report/lineage.h"
#include "report/plan_text.h"
#include "run/hooks.h"
#include "run/sessions.h"
#include "run/step.h"

namespace flowstone {
namespace {

/// Completes the forecast of a node that would fail or be skipped.
void note_stop(plan::Forecast& forecast, const NodeResult& result) {
  if (!result.error && result.blocked_by == nullptr) return;
  const std::string reason = result.error ? std::string(trim(split(result.error->cause, '\n').front()))
                                          : display_name(*result.blocked_by) + " would stop before it";
  forecast = {{Action::kStop, reason}};
  forecast.error = result.error;
  forecast.blocked_by = result.blocked_by;
}

/// The dict of plan.json.
Value make_plan(const Job& job, Workspace& workspace, const NodeSet& selected) {
  Runtime& runtime = *workspace.project().runtime;
  const Graph& graph = workspace.graph();
  workspace.project().timings.start("plan nodes");
  plan::Planner planner(runtime, selected, job.is_on("diff"));
  planner.start(Sessions(runtime, 1)[0], find_hooks(runtime.manifest, "on-run-start"));

  RunOptions options = workspace.options(Goal::kCompile);
  options.wait_for = WaitFor::kTests;
  options.fail_fast = job.is_on("fail_fast");
  if (job.is_on("diff")) options.threads = 1;
  options.step = [&](Session& session, Node& node) {
    NodeResult result{.node = &node};
    attempt(result, "compile", [&] { planner.step(session, node); });
    return result;
  };
  workspace.write_ahead(selected);
  SilentProgress silent;
  const RunOutcome outcome = run_nodes(runtime, graph, selected, options, silent);
  if (outcome.fatal) throw Error(*outcome.fatal);

  std::unordered_map<const Node*, const NodeResult*> results;
  for (const NodeResult& result : outcome.results) results[result.node] = &result;
  const Value nodes = Value::list();
  const Value exposures = Value::list();
  for (const NodeId id : graph.order()) {
    const Node& node = graph.node(id);
    if (node.type == ResourceType::kExposure && node.enabled() && planner.reaches(node))
      exposures.as_list().emplace_back(node.unique_id);
    const auto found = results.find(&node);
    if (found == results.end()) continue;
    const NodeResult& result = *found->second;
    // What --fail-fast has cut off was not looked at.
    if (result.status == NodeStatus::kSkipped && result.blocked_by == nullptr) continue;
    if (!result.error && (!node.is_refable() || node.is_ephemeral())) continue;
    plan::Forecast& forecast = planner.forecast_of(node);
    note_stop(forecast, result);
    forecast.node = &node;
    nodes.as_list().push_back(plan::forecast_value(forecast));
  }
  const Value metadata = Value::dict({{"invocation_id", job.invocation.id}, {"generated_at", iso_timestamp(now())}});
  return Value::dict({{"metadata", metadata},
                      {"target", workspace.project().target.name},
                      {"nodes", nodes},
                      {"exposure_ids", exposures},
                      {"elapsed_time", outcome.seconds}});
}

}  // namespace

Exit plan_command(const Job& job) {
  return with_workspace(job, [&](Workspace& workspace) {
    const NodeSet selected = workspace.select(built_types(job));
    const Value plan = scrubbed(make_plan(job, workspace, selected));
    if (job.is_on("write_json")) workspace.write_artifact("plan.json", plan);
    const Manifest& manifest = workspace.project().manifest;
    const std::string output = job.text("output");
    std::string text = output == "json"       ? jinja::to_json(plan, {.indent = 2, .lenient = true})
                       : output == "markdown" ? plan_markdown(manifest, plan)
                                              : plan_text(manifest, plan);
    if (output == "text" && !job.log.can_confide()) {
      job.log.answer({"PlanResult", Level::kInfo, text});
    } else {
      // The rows of --diff are to reach no log file.
      job.log.flush();
      job.log.answer_verbatim((job.log.has_colours() ? text : without_colours(text)) + "\n");
    }
    const auto stops = [](const Value& entry) { return entry["action"].as_string() == "stop"; };
    return std::ranges::any_of(plan["nodes"].as_list(), stops) ? Exit::kFailure : Exit::kSuccess;
  });
}

}  // namespace flowstone
