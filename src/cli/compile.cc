#include <iostream>

#include "base/secrets.h"
#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/workspace.h"
#include "compile/compile.h"
#include "compile/errors.h"
#include "jinja/json.h"
#include "run/sessions.h"

namespace flowstone {
namespace {

/// For linters and editors. It prints `null` if no node with code is selected.
Exit render_input(const Job& job, Workspace& workspace, const NodeSet& selected) {
  Value rendered;
  for (const NodeId id : workspace.graph().sorted(selected)) {
    Node node = workspace.graph().node(id);
    if (!node.is_template || node.is_generic_test()) continue;
    if (rendered.is_string()) throw runtime_error("--from-stdin needs a selection of one node, and has several.");
    node.source = make_source(node.source->path, {std::istreambuf_iterator<char>(std::cin), {}});
    Sessions sessions(*workspace.project().runtime, 1);
    workspace.project().manifest.index();
    on_node(sessions[0], node, [&] { rendered = scrub_data(render(sessions[0], node, Mode::kAsDeployed).body); });
  }
  job.log.answer_verbatim(jinja::to_json(rendered) + "\n");
  return Exit::kSuccess;
}

}  // namespace

Exit compile_command(const Job& job) {
  return with_workspace(job, [&](Workspace& workspace) {
    using enum ResourceType;
    const NodeSet selected = workspace.select({kModel, kTest, kSnapshot, kAnalysis, kOperation, kSeed});
    if (job.is_on("from_stdin")) return render_input(job, workspace, selected);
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
