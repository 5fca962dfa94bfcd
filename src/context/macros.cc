#include "context/macros.h"

#include <algorithm>

#include "base/error.h"
#include "jinja/ops.h"

namespace flowstone {

MacroIndex::MacroIndex(const Manifest& manifest, std::string_view engine_type)
    : manifest_(manifest), engine_prefix_(engine_type) {
  packages_[kBuiltinPackage];
  for (const Package& package : manifest.packages) packages_[package.name];
  for (const Macro& macro : manifest.macros) {
    const auto [entry, added] = packages_[macro.package_name].try_emplace(macro.name, &macro);
    if (added) continue;
    const Place first = entry->second->source->place_at(entry->second->begin);
    throw compilation_error("The package '{}' has two macros named '{}'. The other is at {}:{}.", macro.package_name,
                            macro.name, first.path, first.line)
        .at(macro.source->place_at(macro.begin))
        .hint("Rename or remove one of them.");
  }
  const Value& rules = manifest.root().settings["dispatch"];
  for (const Value& rule : rules.is_list() ? rules.as_list() : jinja::Values{}) {
    if (!rule["search_order"].is_list() || !rule["search_order"].truthy()) continue;
    Strings order;
    for (const Value& package : rule["search_order"].as_list()) order.push_back(jinja::to_string(package));
    search_orders_.try_emplace(jinja::to_string(rule["macro_namespace"]), std::move(order));
  }
}

const Macro* MacroIndex::in_package(std::string_view package, std::string_view name) const {
  const auto macros = packages_.find(package);
  if (macros == packages_.end()) return nullptr;
  const auto found = macros->second.find(name);
  return found == macros->second.end() ? nullptr : found->second;
}

const Macro* MacroIndex::find(std::string_view name, std::string_view from_package) const {
  const std::string& root = manifest_.root().name;
  const Macro* found =
      from_package != root && from_package != kBuiltinPackage ? in_package(from_package, name) : nullptr;
  if (found == nullptr) found = in_package(root, name);
  return found != nullptr ? found : in_package(kBuiltinPackage, name);
}

const Macro* MacroIndex::dispatch(std::string_view name, std::string_view space, std::string_view from_package) const {
  const std::string specific = concat({engine_prefix_, "__", name});
  const std::string general = concat({"default__", name});
  const auto configured = search_orders_.find(std::string(space));
  if (configured == search_orders_.end() && !has_package(space)) {
    const Macro* found = find(specific, from_package);
    return found != nullptr ? found : find(general, from_package);
  }
  const Strings usual = {manifest_.root().name, std::string(space)};
  for (const std::string& package : configured != search_orders_.end() ? configured->second : usual) {
    if (const Macro* found = in_package(package, specific)) return found;
    if (const Macro* found = in_package(package, general)) return found;
  }
  return nullptr;
}

const Macro* MacroIndex::materialization(std::string_view name, bool for_this_engine, bool root_only) const {
  const std::string macro_name =
      fmt::format("materialization_{}_{}", name, for_this_engine ? engine_prefix_ : "default");
  for (const Package& package : manifest_.packages) {
    if (const Macro* found = in_package(package.name, macro_name)) return found;
    if (root_only) break;
  }
  return nullptr;
}

Strings MacroIndex::names(std::string_view package) const {
  Strings all;
  if (const auto macros = packages_.find(package); macros != packages_.end()) {
    for (const auto& entry : macros->second) all.emplace_back(entry.first);
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace flowstone
