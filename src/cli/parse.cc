#include "cli/commands.h"
#include "cli/workspace.h"
#include "materialize/typos.h"
#include "report/summary.h"

namespace flowstone {

Exit parse_command(const Job& job) {
  return with_workspace(job, [&](Workspace& workspace) {
    warn_of_typos(*workspace.project().runtime);
    report_contents(job.log, workspace.project().manifest);
    return Exit::kSuccess;
  });
}

}  // namespace flowstone
