#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/workspace.h"

namespace flowstone {

Exit compile_command(const Job& job) {
  return with_workspace(job, [&](Workspace& workspace) {
    using enum ResourceType;
    const NodeSet selected = workspace.select({kModel, kTest, kSnapshot, kAnalysis, kOperation, kSeed});
    for (const NodeResult& result : workspace.inspect(selected, workspace.options(Goal::kCompile))) {
      const Node& node = *result.node;
      if (!node.compiled.done || !workspace.is_named(node)) continue;
      const std::string heading =
          node.type == kSqlOperation ? "Compiled inline node is:" : fmt::format("Compiled node '{}' is:", node.name);
      print_answer(job, node,
                   {"CompiledNode", heading, node.compiled.code, "compiled", node.compiled.code, "compiled"});
    }
    return Exit::kSuccess;
  });
}

}  // namespace flowstone
