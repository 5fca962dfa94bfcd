#include <algorithm>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/workspace.h"
#include "jinja/ops.h"
#include "report/json_text.h"
#include "report/lineage.h"

namespace flowstone {
namespace {

using enum ResourceType;

constexpr std::string_view kUsualKeys =
    "name resource_type package_name original_file_path unique_id source_name alias config tags depends_on "
    "direct_parents";

/// What selects the node and no other.
std::string selector_of(const Node& node) {
  if (is_executable(node) || node.type == kFunction) return join(node.fqn, ".");
  const Value& version = node.fields["version"];
  const std::string suffix = node.type == kUnitTest && !version.is_nothing() ? "_v" + jinja::to_string(version) : "";
  return fmt::format("{}:{}.{}{}", resource_type_name(node.type), node.package_name, display_name(node), suffix);
}

std::string json_of(const Node& node, const Strings& keys) {
  const Value whole = jinja::to_dict(scrubbed(shared_node_value(node)));
  if (node.type == kModel) whole.as_dict().set("direct_parents", Value::list_of(node.depends_on));
  const Value chosen = Value::dict();
  for (const std::string& key : keys) {
    const Value* value = &whole;
    for (const std::string& part : split(key, '.')) value = &(*value)[part];
    if (contains(key, ".") ? !value->is_nothing() : !value->is_absent()) chosen.as_dict().set(key, *value);
  }
  std::string line;
  jinja::append_json(line, chosen, {.lenient = true});
  return line;
}

Exit draw(const Job& job, const Workspace& workspace, const NodeIds& ids) {
  std::vector<const Node*> nodes;
  for (const NodeId id : ids) {
    // Tests would outnumber all else.
    if (!is_test(workspace.graph().node(id)) || job.is_on("resource_types"))
      nodes.push_back(&workspace.graph().node(id));
  }
  const auto text = job.text("output") == "dot" ? dot_text : mermaid_text;
  job.log.answer({"PrintEvent", Level::kInfo, text(workspace.project().manifest, nodes)});
  return Exit::kSuccess;
}

}  // namespace

Exit list_command(const Job& job) {
  const std::vector<ResourceType> usual = {kModel,  kSnapshot,   kSeed,          kTest,     kSource,  kExposure,
                                           kMetric, kSavedQuery, kSemanticModel, kUnitTest, kFunction};
  const std::vector<ResourceType> types =
      job.is_on("models") ? std::vector{kModel} : chosen_types(job, usual, {kAnalysis});
  const Strings keys = job.is_on("output_keys") ? job.words("output_keys") : words_of(kUsualKeys);
  const auto line_of = [&, output = job.text("output")](const Node& node) {
    if (output == "json") return json_of(node, keys);
    if (output == "path") return node.original_file_path;
    return output == "name" ? display_name(node) : selector_of(node);
  };
  return with_workspace(job, [&](Workspace& workspace) {
    const NodeIds ids = workspace.graph().sorted(workspace.select(types, true));
    if (ids.empty()) job.log.warn({"NoNodesSelected", Level::kWarn, "No nodes selected!"});
    if (job.text("output") == "mermaid" || job.text("output") == "dot") return draw(job, workspace, ids);
    for (const NodeId id : ids) job.log.answer({"PrintEvent", Level::kInfo, line_of(workspace.graph().node(id))});
    return Exit::kSuccess;
  });
}

}  // namespace flowstone
