#include "graph/macro_changes.h"

#include <algorithm>
#include <unordered_map>

#include "graph/changes.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::to_string;
using Callers = std::unordered_map<std::string, Strings>;

void note_calls(Callers& callers, const std::string& id, const Value& macro) {
  for (const Value& called : items_of(macro["depends_on"]["macros"])) callers[to_string(called)].push_back(id);
}

std::unordered_set<std::string> with_callers(Strings pending, const Callers& callers) {
  std::unordered_set<std::string> found;
  while (!pending.empty()) {
    const auto [id, is_new] = found.insert(std::move(pending.back()));
    pending.pop_back();
    const auto above = callers.find(*id);
    if (is_new && above != callers.end()) pending.insert(pending.end(), above->second.begin(), above->second.end());
  }
  return found;
}

}  // namespace

MacroChanges::MacroChanges(const Manifest& manifest, const Value& earlier) {
  const Value& before = earlier["macros"];
  std::unordered_set<std::string> present;
  Strings changed;
  Callers callers;
  for (const Macro& macro : manifest.macros) {
    const std::string& id = *present.insert(macro.unique_id()).first;
    note_calls(callers, id, macro.fields);
    if (macro.package_name == kBuiltinPackage) continue;
    const std::string code = replace_all(to_string(before[id]["macro_sql"]), "\r\n", "\n");
    const Value now = macro_value(macro);
    if (!is_written_as(trim(now["macro_sql"].as_string()), trim(code))) changed.push_back(id);
  }
  changed_ = with_callers(std::move(changed), callers);

  // dbt keeps an engine's built-in macros in a package of their own.
  const std::string engine_package =
      fmt::format("{}_{}", kBuiltinPackage, to_string(earlier["metadata"]["adapter_type"]));
  Strings removed;
  callers.clear();
  for (const auto& [key, macro] : before.as_dict()) {
    const std::string id = to_string(key);
    const std::string package = to_string(macro["package_name"]);
    note_calls(callers, id, macro);
    if (package != kBuiltinPackage && package != engine_package && !present.contains(id)) removed.push_back(id);
  }
  removed_ = with_callers(std::move(removed), callers);
}

bool MacroChanges::reach(const Node& node, const Value& earlier_node) const {
  return std::ranges::any_of(node.depends_on_macros, [&](const std::string& id) { return changed_.contains(id); }) ||
         std::ranges::any_of(items_of(earlier_node["depends_on"]["macros"]),
                             [&](const Value& id) { return removed_.contains(to_string(id)); });
}

}  // namespace flowstone
