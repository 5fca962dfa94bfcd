#include "cli/commands.h"
#include "cli/workspace.h"
#include "report/colour.h"
#include "report/summary.h"

namespace flowstone {

Exit run_operation_command(const Job& job) {
  return with_workspace(job, [&](Workspace& workspace) {
    report_contents(job.log, workspace.project().manifest);
    Node subject;
    const NodeResult result =
        run_macro(*workspace.project().runtime, job.operand, job.invocation.args["args"], subject);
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
