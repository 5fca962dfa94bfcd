#include "cli/commands.h"
#include "cli/workspace.h"

namespace flowstone {

Exit test_command(const Job& job) {
  const std::vector<ResourceType> types = chosen_types(job, {ResourceType::kTest, ResourceType::kUnitTest});
  return with_workspace(job, [&](Workspace& workspace) {
    return workspace.build(workspace.select(types), workspace.options(Goal::kBuild));
  });
}

}  // namespace flowstone
