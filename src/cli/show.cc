#include <algorithm>

#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/workspace.h"
#include "context/table.h"
#include "jinja/json.h"

namespace flowstone {
namespace {

/// Selecting a model brings its tests along, whose rows nobody asked to see. So the nodes that are named come first,
/// then all but tests, and only then the whole selection.
NodeSet worth_showing(const Workspace& workspace, const NodeSet& selected) {
  NodeSet named = selected;
  NodeSet untested = selected;
  for (NodeId id = 0; id < selected.size(); ++id) {
    if (!selected[id]) continue;
    named[id] = workspace.is_named(workspace.graph().node(id));
    untested[id] = !is_test(workspace.graph().node(id));
  }
  if (std::ranges::count(named, true) > 0) return named;
  return std::ranges::count(untested, true) > 0 ? untested : selected;
}

void print_rows(const Job& job, const Node& node, const TableData& table) {
  const bool as_json = job.text("output") == "json";
  const std::string text = as_json ? format_table_json(table) : format_table(table, {.max_rows = std::nullopt});
  const std::string heading = node.type == ResourceType::kSqlOperation
                                  ? "Previewing inline node:"
                                  : fmt::format("Previewing node '{}':", versioned_name(node));
  print_answer(job, node, {"ShowNode", heading, text, "show", as_json ? jinja::from_json(text) : Value(), "preview"});
}

}  // namespace

Exit show_command(const Job& job) {
  if (!job.is_on("select") && !job.is_on("selector") && !job.is_on("inline")) {
    throw runtime_error("Either --select or --inline must be passed to show.");
  }
  return with_workspace(job, [&](Workspace& workspace) {
    using enum ResourceType;
    const NodeSet selected = worth_showing(workspace, workspace.select({kModel, kTest, kSnapshot, kAnalysis, kSeed}));
    RunOptions options = workspace.options(Goal::kPreview);
    options.preview_rows = job.invocation.args["limit"].as_int();
    for (const NodeResult& result : workspace.inspect(selected, options)) {
      print_rows(job, *result.node, *table_data(result.table));
    }
    return Exit::kSuccess;
  });
}

}  // namespace flowstone
