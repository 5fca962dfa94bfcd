#include "cli/commands.h"
#include "cli/workspace.h"

namespace flowstone {

Exit clone_command(const Job& job) {
  using enum ResourceType;
  return with_workspace(job, [&](Workspace& workspace) {
    workspace.defer();
    NodeSet selected = workspace.select(chosen_types(job, {kModel, kSeed, kSnapshot}));
    for (NodeId id = 0; id < selected.size(); ++id) {
      if (workspace.graph().node(id).is_ephemeral()) selected[id] = false;
    }
    return workspace.build(selected, workspace.options(Goal::kClone));
  });
}

}  // namespace flowstone
