#include "cli/commands.h"
#include "cli/workspace.h"

namespace flowstone {

Exit snapshot_command(const Job& job) {
  return with_workspace(job, [](Workspace& workspace) {
    return workspace.build(workspace.select({ResourceType::kSnapshot}), workspace.options(Goal::kBuild));
  });
}

}  // namespace flowstone
