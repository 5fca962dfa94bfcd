#include "report/manifest_json.h"

#include <algorithm>
#include <unordered_map>

#include "base/hash.h"
#include "base/secrets.h"
#include "report/json_text.h"
#include "report/semantic_manifest.h"

namespace flowstone {
namespace {

using Nodes = std::vector<const Node*>;
using Ids = std::vector<std::string_view>;

void append_entry(std::string& out, std::string_view key, const Value& value) {
  jinja::JsonWriter(out, kArtifactStyle).write_string(key);
  out += ':';
  append_scrubbed_json(out, value);
}

/// An entry of `parent_map` or `child_map`. It sorts `ids`.
void append_edges(std::string& out, std::string_view key, Ids& ids) {
  std::ranges::sort(ids);
  jinja::JsonWriter json(out, kArtifactStyle);
  json.write_string(key);
  json.put(":[");
  for (const std::string_view& id : ids) {
    if (&id != ids.data()) json.put(',');
    json.write_string(id);
  }
  json.put(']');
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

void add_edges(ArtifactWriter& writer, const Manifest& manifest, const Nodes& nodes) {
  std::vector<Ids> children(manifest.nodes.size());
  for (const Node* node : nodes) {
    for (const std::string& parent : node->depends_on) {
      if (const auto position = manifest.position_of(parent)) children[*position].push_back(node->unique_id);
    }
  }
  writer.add("parent_map", "{}", nodes.size(), [&](std::size_t i, std::size_t /*worker*/, std::string& out) {
    Ids parents(nodes[i]->depends_on.begin(), nodes[i]->depends_on.end());
    append_edges(out, nodes[i]->unique_id, parents);
  });
  // The nodes that are left out come last, so the others keep their positions.
  writer.add("child_map", "{}", nodes.size(), [&](std::size_t i, std::size_t /*worker*/, std::string& out) {
    append_edges(out, nodes[i]->unique_id, children[i]);
  });
}

Value group_map(const Manifest& manifest, const Nodes& nodes) {
  Value groups = Value::dict();
  for (const auto& entry : manifest.groups.as_dict()) groups.as_dict().set_key(entry.value["name"], Value::list());
  if (!groups.truthy()) return groups;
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
  writer.add("disabled", "{}", namesakes.size(), [&](std::size_t i, std::size_t /*worker*/, std::string& out) {
    const Value list = Value::list();
    for (const Node* node : namesakes[i]) list.as_list().push_back(shared_node_value(*node));
    append_entry(out, namesakes[i].front()->unique_id, list);
  });
}

}  // namespace

ManifestWriter::ManifestWriter(std::string path, const Manifest& manifest, const Invocation& invocation,
                               std::string_view engine_type, PartPolicy quoting)
    : path_(std::move(path)),
      manifest_(manifest),
      invocation_(invocation),
      metadata_(metadata(manifest, invocation, engine_type, quoting)) {}

void ManifestWriter::work_ahead(const std::vector<bool>& running) {
  // With secrets, a node is written from its value, which has what the run is changing.
  if (thread_ || has_secrets()) return;
  alone_ = true;
  thread_.emplace([this, running] {
    give_way();
    try {
      for (const Node& node : manifest_.nodes) {
        late_.push_back(running[late_.size()] || node.type == ResourceType::kOperation ||
                        (node.type == ResourceType::kModel && node.is_ephemeral()));
      }
      write_early();
    } catch (const std::exception&) {
      writer_.reset();  // finish() starts again, and reports a fault that lasts.
    }
  });
}

ManifestWriter::Positions ManifestWriter::positions_of(std::string_view section, std::optional<bool> late) const {
  Positions positions;
  for (std::size_t i = 0; i < sections_.size(); ++i) {
    if (sections_[i] == section && late_[i] == late.value_or(late_[i])) positions.push_back(i);
  }
  return positions;
}

void ManifestWriter::add_nodes(const Positions& positions, bool as_parsed) {
  std::vector<NodeJson> json(core_count());
  const Compiled nothing;
  writer_->add_members(positions.size(), [&](std::size_t i, std::size_t worker, std::string& out) {
    const Node& node = manifest_.nodes[positions[i]];
    if (has_secrets()) return append_entry(out, node.unique_id, shared_node_value(node));
    jinja::JsonWriter(out, kArtifactStyle).write_string(node.unique_id);
    out += ':';
    json[worker].append(out, node, as_parsed ? nothing : node.compiled);
  });
}

/// Leaves `nodes` open.
void ManifestWriter::write_early() {
  Nodes nodes;
  sections_.clear();
  for (const Node& node : manifest_.nodes) {
    const bool is_listed = node.type != ResourceType::kSqlOperation;
    if (is_listed) nodes.push_back(&node);
    sections_.push_back(is_listed ? manifest_section(node.type) : "");
  }
  ArtifactWriter& writer = writer_.emplace(path_, "manifest/v12", invocation_, metadata_);
  writer.use_one_core_while(alone_);
  writer.add("macros", "{}", manifest_.macros.size(), [&](std::size_t i, std::size_t /*worker*/, std::string& out) {
    append_entry(out, manifest_.macros[i].unique_id(), macro_value(manifest_.macros[i]));
  });
  writer.add("docs", manifest_.docs);
  writer.add("groups", manifest_.groups);
  writer.add("selectors", manifest_.selectors);
  add_disabled(writer, manifest_);
  add_edges(writer, manifest_, nodes);
  writer.add("group_map", group_map(manifest_, nodes));
  writer.open("nodes", "{}");
  add_nodes(positions_of("nodes", false), true);
}

void ManifestWriter::finish() {
  alone_ = false;
  thread_.reset();
  bool holds = writer_.has_value() && writer_->is_intact();
  late_.resize(manifest_.nodes.size());
  for (std::size_t i = 0; i < late_.size(); ++i) {
    const Compiled& compiled = manifest_.nodes[i].compiled;
    if (late_[i] || (!compiled.done && compiled.build_path.empty())) continue;
    late_[i] = true;
    holds = false;
  }
  if (!holds) write_early();
  add_nodes(positions_of("nodes", true), false);
  writer_->close();
  for (const std::string_view section :
       {"sources", "exposures", "metrics", "saved_queries", "semantic_models", "unit_tests", "functions"}) {
    writer_->open(section, "{}");
    add_nodes(positions_of(section, std::nullopt), false);
    writer_->close();
  }
  writer_->commit();
  write_semantic_manifest(path_.substr(0, path_.rfind('/') + 1) + "semantic_manifest.json", manifest_);
}

}  // namespace flowstone
