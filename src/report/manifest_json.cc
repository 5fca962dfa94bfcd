#include "report/manifest_json.h"

#include <algorithm>
#include <unordered_map>

#include "base/hash.h"
#include "report/artifact.h"
#include "report/json_text.h"
#include "report/semantic_manifest.h"

namespace flowstone {
namespace {

using Nodes = std::vector<const Node*>;
using Ids = std::vector<std::string_view>;

void append_entry(std::string& out, std::string_view key, const Value& value) {
  append_scrubbed_json(out, key);
  out += ':';
  append_scrubbed_json(out, value);
}

Value sorted_list(Ids ids) {
  std::ranges::sort(ids);
  return Value::list({ids.begin(), ids.end()});
}

Value metadata(const Manifest& manifest, const Invocation& invocation, std::string_view engine_type,
               PartPolicy quoting) {
  const Value quotes = Value::dict({{"database", quoting.database},
                                    {"schema", quoting.schema},
                                    {"identifier", quoting.identifier},
                                    {"column", Value()}});
  return Value::dict({{"project_name", manifest.root().name},
                      {"project_id", md5(manifest.root().name)},
                      {"user_id", Value()},
                      {"send_anonymous_usage_stats", false},
                      {"adapter_type", engine_type},
                      {"quoting", quotes},
                      {"run_started_at", replace_all(iso_timestamp(invocation.started_at), "Z", "+00:00")}});
}

void add_sections(ArtifactWriter& writer, const Nodes& nodes) {
  for (const std::string_view section :
       {"nodes", "sources", "exposures", "metrics", "saved_queries", "semantic_models", "unit_tests", "functions"}) {
    Nodes members;
    std::ranges::copy_if(nodes, std::back_inserter(members),
                         [&](const Node* node) { return manifest_section(node->type) == section; });
    writer.add(section, "{}", members.size(), [&](std::size_t i, std::string& out) {
      append_entry(out, members[i]->unique_id, shared_node_value(*members[i]));
    });
  }
}

void add_edges(ArtifactWriter& writer, const Nodes& nodes) {
  std::unordered_map<std::string_view, Ids> children(nodes.size());
  for (const Node* node : nodes) {
    children.try_emplace(node->unique_id);
    for (const std::string& parent : node->depends_on) children[parent].push_back(node->unique_id);
  }
  writer.add("parent_map", "{}", nodes.size(), [&](std::size_t i, std::string& out) {
    append_entry(out, nodes[i]->unique_id, sorted_list({nodes[i]->depends_on.begin(), nodes[i]->depends_on.end()}));
  });
  writer.add("child_map", "{}", nodes.size(), [&](std::size_t i, std::string& out) {
    append_entry(out, nodes[i]->unique_id, sorted_list(children.at(nodes[i]->unique_id)));
  });
}

Value group_map(const Manifest& manifest, const Nodes& nodes) {
  Value groups = Value::dict();
  for (const auto& entry : manifest.groups.as_dict()) groups.as_dict().set_key(entry.value["name"], Value::list());
  for (const Node* node : nodes) {
    const Value& name = node->fields["group"].is_string() ? node->fields["group"] : node->config["group"];
    if (name.is_string() && groups[name.as_string()].is_list()) {
      groups[name.as_string()].as_list().emplace_back(node->unique_id);
    }
  }
  return groups;
}

void add_disabled(ArtifactWriter& writer, const Manifest& manifest) {
  std::unordered_map<std::string_view, std::size_t> positions;
  std::vector<Nodes> namesakes;
  for (const Node& node : manifest.disabled) {
    const auto [found, is_new] = positions.try_emplace(node.unique_id, namesakes.size());
    if (is_new) namesakes.emplace_back();
    namesakes[found->second].push_back(&node);
  }
  writer.add("disabled", "{}", namesakes.size(), [&](std::size_t i, std::string& out) {
    const Value list = Value::list();
    for (const Node* node : namesakes[i]) list.as_list().push_back(shared_node_value(*node));
    append_entry(out, namesakes[i].front()->unique_id, list);
  });
}

}  // namespace

void write_manifest(const std::string& path, const Manifest& manifest, const Invocation& invocation,
                    std::string_view engine_type, PartPolicy quoting) {
  Nodes nodes;
  for (const Node& node : manifest.nodes) {
    if (node.type != ResourceType::kSqlOperation) nodes.push_back(&node);
  }
  ArtifactWriter writer(path, "manifest/v12", invocation, metadata(manifest, invocation, engine_type, quoting));
  add_sections(writer, nodes);
  writer.add("macros", "{}", manifest.macros.size(), [&](std::size_t i, std::string& out) {
    append_entry(out, manifest.macros[i].unique_id(), macro_value(manifest.macros[i]));
  });
  writer.add("docs", manifest.docs);
  writer.add("groups", manifest.groups);
  writer.add("selectors", manifest.selectors);
  add_disabled(writer, manifest);
  add_edges(writer, nodes);
  writer.add("group_map", group_map(manifest, nodes));
  writer.commit();
  write_semantic_manifest(path.substr(0, path.rfind('/') + 1) + "semantic_manifest.json", manifest);
}

}  // namespace flowstone
