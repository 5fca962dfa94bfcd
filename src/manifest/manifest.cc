#include "manifest/manifest.h"

#include <algorithm>
#include <utility>

#include "base/threads.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

std::string source_key(std::string_view source, std::string_view table) {
  return std::string(source).append(".").append(table);
}

}  // namespace

bool has_version(const Node& node, const Value& version) {
  const Value& own = node.fields["version"];
  if (own.is_nothing()) return version.is_nothing();
  return jinja::to_string(own) == jinja::to_string(version.is_nothing() ? node.fields["latest_version"] : version);
}

void Manifest::index() const {
  if (indexed_ == nodes.size()) return;
  by_id_.reserve(nodes.size());
  for (; indexed_ < nodes.size(); ++indexed_) {
    const Node& node = nodes[indexed_];
    by_id_.emplace(node.unique_id, indexed_);
    if (node.type == ResourceType::kSource) {
      by_name_[source_key(jinja::to_string(node.fields["source_name"]), node.name)].push_back(&node);
    } else if (node.type != ResourceType::kTest) {
      by_name_[node.name].push_back(&node);
    }
  }
}

const Package* Manifest::find_package(std::string_view name) const {
  const auto found = std::ranges::find(packages, name, &Package::name);
  return found == packages.end() ? nullptr : &*found;
}

std::optional<std::size_t> Manifest::position_of(std::string_view unique_id) const {
  index();
  const auto found = by_id_.find(unique_id);
  return found == by_id_.end() ? std::nullopt : std::optional(found->second);
}

bool Manifest::has_repeated_ids() const {
  index();
  return by_id_.size() < nodes.size();
}

const Node* Manifest::find(std::string_view unique_id) const {
  const std::optional<std::size_t> position = position_of(unique_id);
  return position ? &nodes[*position] : nullptr;
}

Node* Manifest::find(std::string_view unique_id) { return const_cast<Node*>(std::as_const(*this).find(unique_id)); }

template <typename Matches>
const Node* Manifest::search(std::string_view name, std::string_view package, std::string_view from_package,
                             Matches matches) const {
  index();
  const auto found = by_name_.find(std::string(name));
  if (found == by_name_.end()) return nullptr;
  const auto rank = [&](const Node& node) {
    const bool in_root = !packages.empty() && node.package_name == root().name;
    if (node.package_name != from_package) return in_root ? 2 : 1;
    return in_root || root().settings["flags"]["require_ref_searches_node_package_before_root"].truthy() ? 3 : 1;
  };
  const auto order = [&](const Node& node) { return std::pair(rank(node), node.package_name == from_package); };
  const Node* best = nullptr;
  for (const Node* node : found->second) {
    if (!matches(*node) || (!package.empty() && node->package_name != package)) continue;
    if (best == nullptr || order(*node) > order(*best)) best = node;
  }
  return best;
}

const Node* Manifest::resolve_ref(const RefTarget& target, std::string_view from_package) const {
  return search(target.name, target.package, from_package,
                [&](const Node& node) { return node.is_refable() && has_version(node, target.version); });
}

const Node* Manifest::resolve_source(std::string_view source, std::string_view table,
                                     std::string_view from_package) const {
  return resolve(ResourceType::kSource, "", source_key(source, table), from_package);
}

const Node* Manifest::resolve(ResourceType type, std::string_view package, std::string_view name,
                              std::string_view from_package) const {
  return search(name, package, from_package, [type](const Node& node) { return node.type == type; });
}

Value graph_value(const Manifest& manifest) {
  Value graph = Value::dict();
  for (const std::string_view section : {"exposures", "functions", "groups", "metrics", "nodes", "sources",
                                         "semantic_models", "saved_queries", "unit_tests"}) {
    graph.as_dict().set(section, section == "groups" ? jinja::deep_copy(manifest.groups) : Value::dict());
  }
  std::vector<Value> values(manifest.nodes.size());
  parallel_for(values.size(),
               [&](std::size_t i, std::size_t /*worker*/) { values[i] = node_value(manifest.nodes[i]); });
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Node& node = manifest.nodes[i];
    graph[manifest_section(node.type)].as_dict().set(node.unique_id, std::move(values[i]));
  }
  return graph;
}

}  // namespace flowstone
