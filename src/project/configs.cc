#include "project/configs.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "jinja/ops.h"
#include "project/config_rules.h"
#include "project/project_secrets.h"
#include "project/records.h"

namespace flowstone {
namespace {

/// In the order of ResourceType.
constexpr std::array<std::string_view, kResourceTypeCount> kSections{
    "models",  "seeds",     "snapshots",  "data_tests", "analyses",        "models",        "models",
    "sources", "exposures", "unit_tests", "metrics",    "semantic-models", "saved-queries", "functions"};

void build(ConfigLevel& level, const YamlNode& node, const Value& raw) {
  level.node = node;
  for (const YamlNode& entry : node.entries()) {
    const std::string key = entry.key();
    if (key.starts_with('+') || !entry.value().is_dict()) {
      const std::string_view name = trim(std::string_view(key).substr(key.starts_with('+') ? 1 : 0));
      level.settings.push_back({std::string(name), entry, raw[key].is_absent() ? entry.value() : raw[key]});
    } else {
      ConfigLevel& child = *(level.children[key] = std::make_unique<ConfigLevel>());
      child.parent = &level;
      build(child, entry, raw[key]);
    }
  }
}

ResolvedConfig copy_of(const ResolvedConfig& from) {
  return {overlay(from.config, {}), overlay(from.unrendered, {}), from.cleared};
}

/// Applies one config. For the types of node that are built from files, None restores the value in `fallback`.
void apply(ResolvedConfig& into, ResourceType type, std::string_view written, const Value& value,
           const Value& fallback) {
  const std::string_view key = config_name(written);
  note_password(key, value);
  std::erase(into.cleared, key);
  const bool clears = value.is_none() && manifest_section(type) == "nodes" && is_optional_config(type, key);
  if (clears) into.cleared.emplace_back(key);
  into.config.as_dict().set(key, clears ? fallback[key] : merge_config(type, key, into.config[key], value));
}

void apply_level(ResolvedConfig& into, ResourceType type, const ConfigLevel& level) {
  for (const ConfigLevel::Setting& setting : level.settings) {
    try {
      apply(into, type, setting.key, setting.rendered.value(), default_config(type));
    } catch (Error& error) {
      throw std::move(error).at(setting.rendered.place());
    }
    into.unrendered.as_dict().set(setting.key, setting.raw);
  }
}

void apply_from_top(ResolvedConfig& into, ResourceType type, const ConfigLevel* level) {
  if (level == nullptr) return;
  apply_from_top(into, type, level->parent);
  apply_level(into, type, *level);
}

/// `place` is for values that are not from YAML.
void apply_own(ResolvedConfig& into, ResourceType type, const YamlNode& given, const Place& place,
               const Value& fallback) {
  if (!given.given()) return;
  const Value values = given.mapping();
  for (const auto& [key, value] : values.as_dict()) {
    const std::string name = jinja::to_string(key);
    try {
      apply(into, type, trim(name), value, fallback);
    } catch (Error& error) {
      throw std::move(error).at(given[name].place()).at(place);
    }
  }
}

void list_unused(const ConfigLevel& level, const std::string& path, const std::unordered_set<const ConfigLevel*>& used,
                 std::vector<std::pair<std::string, Place>>& found) {
  if (!level.settings.empty() && !used.contains(&level)) found.emplace_back(path, level.node.place());
  for (const auto& [name, child] : level.children) list_unused(*child, fmt::format("{}.{}", path, name), used, found);
}

}  // namespace

const ConfigLevel& ConfigLevel::find(const Strings& fqn) const {
  const ConfigLevel* level = this;
  for (const std::string& name : fqn) {
    const auto found = level->children.find(name);
    if (found == level->children.end()) break;
    level = found->second.get();
  }
  return *level;
}

ConfigTrees::ConfigTrees(const std::deque<Settings>& packages, bool own_analyses)
    : root_(packages.front()), own_analyses_(own_analyses) {
  for (const Settings& package : packages) {
    for (const std::string_view section : kSections) {
      const auto [tree, is_new] = trees_.try_emplace({&package, section});
      const std::string_view key = section == "data_tests" && !package.rendered[section].given() ? "tests" : section;
      if (is_new) build(tree->second, package.rendered[key], package.yaml.value()[key]);
    }
  }
}

std::string_view ConfigTrees::section_of(ResourceType type) const {
  return type == ResourceType::kAnalysis && !own_analyses_ ? "models" : kSections.at(static_cast<std::size_t>(type));
}

const ConfigLevel& ConfigTrees::tree(const Settings& package, ResourceType type) const {
  return trees_.at({&package, section_of(type)});
}

std::vector<std::pair<std::string, Place>> ConfigTrees::unused(const NodeList& nodes, const NodeList& disabled) const {
  std::unordered_set<const ConfigLevel*> used;
  for (const NodeList* group : {&nodes, &disabled}) {
    for (const Node& node : *group) {
      const ConfigLevel* level = &tree(root_, node.type).find(node.fqn);
      while (level != nullptr && used.insert(level).second) level = level->parent;
    }
  }
  std::vector<std::pair<std::string, Place>> found;
  for (const auto& [key, level] : trees_) {
    if (key.first == &root_ && key.second != "analyses") list_unused(level, std::string(key.second), used, found);
  }
  return found;
}

Value ResolvedConfig::custom_name(std::string_view key) const {
  return std::ranges::find(cleared, key) == cleared.end() ? or_none(config[key]) : Value();
}

const ResolvedConfig& ConfigResolver::at_level(const ConfigLevel& level, ResourceType type) {
  if (const auto found = levels_.find({&level, type}); found != levels_.end()) return found->second;
  // Each thread has its own copy of the defaults, so that threads do not contend for their reference counts.
  ResolvedConfig resolved = level.parent == nullptr
                                ? ResolvedConfig{jinja::deep_copy(default_config(type)), Value::dict()}
                                : copy_of(at_level(*level.parent, type));
  apply_level(resolved, type, level);
  return levels_[{&level, type}] = std::move(resolved);
}

const ResolvedConfig& ConfigResolver::inherited(const Settings& package, const Node& node) {
  return at_level(trees_.tree(package, node.type).find(node.fqn), node.type);
}

ResolvedConfig ConfigResolver::resolve(const Settings& package, const Node& node, const OwnConfig& own) {
  const ResolvedConfig& base = inherited(package, node);
  const Settings& root = trees_.root();
  const ConfigLevel* overrides = &package == &root ? nullptr : &trees_.tree(root, node.type).find(node.fqn);
  const bool is_shared = !own.properties.value().truthy() && !own.raw_properties.truthy();
  Finished::key_type key{&base, overrides, ""};
  if (is_shared && own.calls.truthy()) {
    jinja::append_repr(std::get<std::string>(key), own.calls);
    jinja::append_repr(std::get<std::string>(key), own.raw_calls);
  }
  if (const auto found = finished_.find(key); is_shared && found != finished_.end()) return found->second;
  ResolvedConfig resolved = copy_of(base);
  apply_own(resolved, node.type, own.properties, node.place, base.config);
  apply_own(resolved, node.type, YamlNode().with(own.calls), own.call_place, base.config);
  for (const Value& raw : {own.raw_properties.is_dict() ? own.raw_properties : own.properties.value(),
                           own.raw_calls.truthy() ? own.raw_calls : own.calls}) {
    if (raw.is_dict()) resolved.unrendered.as_dict().update(raw.as_dict());
  }
  apply_from_top(resolved, node.type, overrides);
  try {
    finish_config(node.type, resolved.config);
  } catch (Error& error) {
    throw std::move(error).at(own.call_place).at(own.properties.place()).at(node.place);
  }
  if (is_shared) finished_[std::move(key)] = resolved;
  return resolved;
}

}  // namespace flowstone
