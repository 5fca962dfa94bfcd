#include "cli/commands.h"
#include "cli/workspace.h"
#include "run/errands.h"

namespace flowstone {

Exit clone_command(const Job& job) {
  using enum ResourceType;
  return with_workspace(job, [&](Workspace& workspace) {
    workspace.defer();
    std::vector<Node*> nodes = workspace.nodes_of(workspace.select(chosen_types(job, {kModel, kSeed, kSnapshot})));
    std::erase_if(nodes, [](const Node* node) { return node->is_ephemeral(); });
    const RunOptions options = workspace.options(Goal::kBuild);
    ProgressLines progress = workspace.announce(nodes.size(), options, false);
    return workspace.conclude(clone_nodes(*workspace.project().runtime, nodes, options, progress));
  });
}

}  // namespace flowstone
