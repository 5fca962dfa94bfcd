#include "cli/commands.h"
#include "cli/workspace.h"
#include "report/summary.h"

namespace flowstone {

Exit parse_command(const Job& job) {
  return with_workspace(job, [&](Workspace& workspace) {
    report_contents(job.log, workspace.project().manifest);
    return Exit::kSuccess;
  });
}

}  // namespace flowstone
