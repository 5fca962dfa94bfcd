#include "cli/commands.h"
#include "cli/workspace.h"
#include "report/colour.h"
#include "report/summary.h"

namespace flowstone {
namespace {

void check_request(const Job& job) {
  if (!job.is_on("sql")) {
    if (job.operand.empty()) throw runtime_error("Either a macro name or --sql must be passed to run-operation.");
  } else if (!job.operand.empty()) {
    throw runtime_error("Cannot specify both a macro name and --sql for run-operation.");
  } else if (job.is_on("args")) {
    throw runtime_error("--args cannot be used with --sql.").hint("Write the values into the SQL, or use --vars.");
  }
}

NodeResult run_sql(const Job& job, Project& project) {
  job.say("Note", "1 of 1 START executing inline_query");
  NodeResult result = run_statements(*project.runtime, project.manifest.nodes.back());
  job.say("Note", fmt::format("1 of 1 {} inline_query in {:.2f}s", result.failed() ? "ERROR executing" : "OK executed",
                              result.seconds()));
  return result;
}

}  // namespace

Exit run_operation_command(const Job& job) {
  check_request(job);
  return with_workspace(job, [&](Workspace& workspace) {
    report_contents(job.log, workspace.project().manifest);
    workspace.project().timings.start("run the operation");
    workspace.write_ahead(NodeSet(workspace.graph().size()));
    Node subject;
    const NodeResult result =
        job.is_on("sql") ? run_sql(job, workspace.project())
                         : run_macro(*workspace.project().runtime, job.operand, job.invocation.args["args"], subject);
    workspace.write_results({&result, 1}, result.seconds());
    if (result.cancelled()) throw Error(*result.error);
    if (!result.failed()) return Exit::kSuccess;
    job.log.emit({"RunningOperationCaughtError", Level::kError,
                  tag_error("Encountered an error while running operation: " + result.message), nullptr,
                  Value::dict({{"exc", result.message}})});
    return Exit::kFailure;
  });
}

}  // namespace flowstone
