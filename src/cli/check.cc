#include "check/check.h"

#include "cli/commands.h"
#include "cli/workspace.h"
#include "compile/errors.h"
#include "run/sessions.h"

namespace flowstone {

Exit check_command(const Job& job) {
  return with_workspace(job, [&](Workspace& workspace) {
    Project& project = workspace.project();
    const NodeSet selected = workspace.select({ResourceType::kModel});
    Sessions sessions(*project.runtime, 1);
    std::size_t models = 0;
    std::size_t findings = 0;
    std::size_t notes = 0;
    std::size_t unread = 0;
    for (const NodeId id : workspace.graph().sorted(selected)) {
      Node& node = project.manifest.nodes[id];
      if (!check::applies_to(node)) continue;
      check::Report report;
      on_node(sessions[0], node, [&] { report = check::check_model(sessions[0], node); });
      ++models;
      for (const check::Finding& finding : report.findings) {
        check::report(job.log, node, finding);
        ++(finding.is_note() ? notes : findings);
      }
      if (report.obstacle.empty()) continue;
      ++unread;
      job.log.warn({"IncrementalNotAnalysed", Level::kWarn,
                    fmt::format("The query of {} could not be analysed: {}", node.describe(), report.obstacle), &node});
    }
    job.say("CheckSummary",
            fmt::format("Checked {}: {}, {}{}.", count_of(models, "incremental model"), count_of(findings, "finding"),
                        count_of(notes, "note"), unread > 0 ? fmt::format(", {} not analysed", unread) : ""));
    return findings > 0 ? Exit::kFailure : Exit::kSuccess;
  });
}

}  // namespace flowstone
