#include "manifest/views.h"

namespace flowstone {

bool is_view_model(const Node& node) {
  return node.type == ResourceType::kModel && node.materialized() == "materialized_view";
}

const Node* declared_target(const Manifest& manifest, const Node& view) {
  const std::size_t call = view.source ? view.source->text.find("materialization_target_table") : std::string::npos;
  if (call == std::string::npos) return nullptr;
  const std::string arguments =
      replace_all(view.source->text.substr(call, view.source->text.find(')', call) - call), "\"", "'");
  const Node* found = nullptr;
  for (const std::string& id : view.depends_on) {
    const Node* parent = manifest.find(id);
    if (!parent->is_refable() || !contains(arguments, "'" + parent->name + "'")) continue;
    if (found != nullptr) return nullptr;
    found = parent;
  }
  return found;
}

const Node* refresh_parent(const Manifest& manifest, const Node& view, std::string_view entry) {
  const Strings parts = split(replace_all(replace_all(trim(entry), "`", ""), "\"", ""), '.');
  const std::string& name = parts.back();
  if (const Node* named = parts.size() == 1 ? manifest.resolve_ref({.name = name}, view.package_name) : nullptr)
    return is_view_model(*named) ? named : nullptr;
  const std::string& schema = parts.size() == 1 ? view.schema : parts.front();
  const Node* found = nullptr;
  for (const Node& node : manifest.nodes) {
    if (node.schema != schema || !name.starts_with(node.alias) || !is_view_model(node)) continue;
    if (name == node.alias) return &node;
    const std::string suffix = name.substr(node.alias.size());
    if (suffix == "_mv" || (suffix.starts_with('_') && contains(node.source->text, suffix.substr(1) + ":begin")))
      found = &node;
  }
  return found;
}

std::vector<const Node*> refresh_parents(const Manifest& manifest, const Node& view) {
  const Value& given = view.config["refreshable"]["depends_on"];
  std::vector<const Node*> parents;
  for (const Value& entry : given.is_list_or_tuple() ? given.as_list() : jinja::Values{given}) {
    const Node* parent = entry.is_string() ? refresh_parent(manifest, view, entry.as_string()) : nullptr;
    if (parent != nullptr) parents.push_back(parent);
  }
  return parents;
}

}  // namespace flowstone
