#include "check/check.h"

#include "cli/commands.h"
#include "cli/workspace.h"
#include "compile/advice.h"
#include "compile/dry_render.h"
#include "compile/errors.h"
#include "materialize/maintained.h"
#include "run/sessions.h"

namespace flowstone {

namespace {

/// Whether a plain `select` would do the work of the model's own filter. Its inputs must exist for that to be told.
bool could_be_table(Session& session, const Node& model) {
  if (model.is_microbatch() || ModelConfig(model).full_refresh == FullRefresh::kNever ||
      is_silenced(model, check::kCouldBeTable) || find_custom(session.runtime(), model) != nullptr)
    return false;
  Node whole = model;
  whole.compiled.code = dry_render(session, model, Mode::kFullBuild);
  Build build(session, whole);
  return could_be_patched(build);
}

}  // namespace

Exit check_command(const Job& job) {
  return with_workspace(job, [&](Workspace& workspace) {
    Project& project = workspace.project();
    const NodeSet selected = workspace.select({ResourceType::kModel});
    Sessions sessions(*project.runtime, 1);
    std::size_t models = 0;
    std::size_t findings = 0;
    std::size_t notes = 0;
    std::size_t unread = 0;
    Strings plain;
    for (const NodeId id : workspace.graph().sorted(selected)) {
      Node& node = project.manifest.nodes[id];
      if (!check::applies_to(node)) continue;
      check::Report report;
      on_node(sessions[0], node, [&] {
        report = check::check_model(sessions[0], node);
        if (could_be_table(sessions[0], node)) plain.push_back(node.name);
      });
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
    if (!plain.empty()) {
      job.say(
          "CouldBeTable",
          fmt::format("Could be a plain `select`: {}. With materialized='table' and no `is_incremental()` block, "
                      "Flowstone patches such a table, late rows and deletes included. It then keeps no row that its "
                      "inputs have lost.",
                      join(plain, ", ")));
    }
    job.say("CheckSummary",
            fmt::format("Checked {}: {}, {}{}.", count_of(models, "incremental model"), count_of(findings, "finding"),
                        count_of(notes, "note"), unread > 0 ? fmt::format(", {} not analysed", unread) : ""));
    return findings > 0 ? Exit::kFailure : Exit::kSuccess;
  });
}

}  // namespace flowstone
