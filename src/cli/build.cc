#include "cli/commands.h"
#include "cli/workspace.h"

namespace flowstone {

Exit build_command(const Job& job) {
  using enum ResourceType;
  const std::vector<ResourceType> types =
      chosen_types(job, {kModel, kSeed, kSnapshot, kTest, kUnitTest, kExposure, kSavedQuery, kFunction});
  return with_workspace(job, [&](Workspace& workspace) {
    RunOptions options = workspace.options(Goal::kBuild);
    options.wait_for = WaitFor::kTests;
    return workspace.build(workspace.select(types), options);
  });
}

}  // namespace flowstone
