#include "cli/commands.h"
#include "cli/workspace.h"

namespace flowstone {

Exit build_command(const Job& job) {
  const std::vector<ResourceType> types = built_types(job);
  return with_workspace(job, [&](Workspace& workspace) {
    RunOptions options = workspace.options(Goal::kBuild);
    options.wait_for = WaitFor::kTests;
    return workspace.build(workspace.select(types), options);
  });
}

}  // namespace flowstone
