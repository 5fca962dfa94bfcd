#include "graph/state.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/error.h"
#include "graph/changes.h"
#include "graph/contracts.h"
#include "graph/macro_changes.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using IdSet = std::unordered_set<std::string>;

struct Aspect {
  std::string_view name;
  bool (Change::*differs)() const;
};

constexpr std::array<Aspect, 4> kAspects = {{{"modified.body", &Change::body},
                                             {"modified.configs", &Change::configs},
                                             {"modified.relation", &Change::relation},
                                             {"modified.persisted_descriptions", &Change::descriptions}}};

State& state_of(const Query& query) {
  if (query.state != nullptr) return *query.state;
  throw runtime_error("Got a {} selector method, but no comparison {}.", query.criterion.method,
                      query.criterion.method == "state" ? "manifest" : "results")
      .hint("Name the folder of an earlier run's artifacts with --state.");
}

const Value& earlier_node(const Value& manifest, const Node& node) {
  return manifest[manifest_section(node.type)][node.unique_id];
}

NodeFilter one_of(IdSet ids) {
  return [ids = std::move(ids)](const Node& node) { return ids.contains(node.unique_id); };
}

NodeFilter by_macros(const Query& query, const Value& earlier) {
  return [changes = MacroChanges(query.manifest, earlier), &earlier](const Node& node) {
    return changes.reach(node, earlier_node(earlier, node));
  };
}

NodeFilter by_contract(const Query& query, const Value& earlier) {
  check_removed_contracts(query.manifest, earlier, query.events);
  return [enforced = query.state->enforced_constraints(), &earlier, &events = query.events](const Node& node) {
    return contract_changed(node, earlier_node(earlier, node), enforced, events);
  };
}

NodeFilter by_change(const Query& query, const Value& earlier, bool (Change::*differs)() const) {
  const Value& flag = query.manifest.root().settings["flags"]["state_modified_compare_more_unrendered_values"];
  return [differs, unrendered = flag.is_nothing() || flag.truthy(), &earlier, &events = query.events](
             const Node& node) { return (Change(node, earlier_node(earlier, node), unrendered, events).*differs)(); };
}

NodeFilter by_any_change(const Query& query, const Value& earlier, bool wanted) {
  // Contracts come first: a breaking change is reported whatever else has changed.
  return [wanted, contract = by_contract(query, earlier), macros = by_macros(query, earlier),
          rest = by_change(query, earlier, &Change::any)](const Node& node) {
    return (contract(node) || rest(node) || macros(node)) == wanted;
  };
}

}  // namespace

NodeFilter state_filter(const Query& query) {
  const Value& earlier = state_of(query).manifest();
  const std::string& text = query.text;
  if (text == "new" || text == "old") {
    return [&earlier, old = text == "old"](const Node& node) { return earlier_node(earlier, node).is_dict() == old; };
  }
  if (text == "modified" || text == "unmodified") return by_any_change(query, earlier, text == "modified");
  if (text == "modified.macros") return by_macros(query, earlier);
  if (text == "modified.contract") return by_contract(query, earlier);
  Strings names = {"new", "old", "modified", "unmodified", "modified.macros", "modified.contract"};
  for (const Aspect& aspect : kAspects) {
    if (aspect.name == text) return by_change(query, earlier, aspect.differs);
    names.emplace_back(aspect.name);
  }
  refuse_value(query, "one of " + join(names, ", "));
}

NodeFilter result_filter(const Query& query) {
  IdSet ids;
  for (const Value& result : state_of(query).results().as_list()) {
    if (jinja::to_string(result["status"]) == query.text) ids.insert(jinja::to_string(result["unique_id"]));
  }
  return one_of(std::move(ids));
}

NodeFilter source_status_filter(const Query& query) {
  if (query.text != "fresher") refuse_value(query, "fresher");
  const LoadTimes earlier = state_of(query).earlier_load_times();
  IdSet ids;
  for (const auto& [id, loaded_at] : query.state->current_load_times()) {
    const auto before = earlier.find(id);
    if (before == earlier.end() || loaded_at > before->second) ids.insert(id);
  }
  return one_of(std::move(ids));
}

}  // namespace flowstone
