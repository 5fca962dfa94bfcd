#include "graph/select.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/interrupt.h"
#include "graph/methods.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using Kind = Selection::Kind;

/// Of selectors that name each other. dbt gives up at about 30.
constexpr std::size_t kMaxSelectorDepth = 200;

/// `possible` is `chosen` and the tests that lack some parent, which another part of the selection may yet bring.
struct Choice {
  NodeSet chosen;
  NodeSet possible;
};

void combine(NodeSet& set, const NodeSet& other, Kind kind) {
  for (std::size_t i = 0; i < set.size(); ++i) {
    set[i] = kind == Kind::kUnion ? set[i] || other[i] : set[i] && other[i] == (kind == Kind::kIntersection);
  }
}

bool is_blank(const Node& node) {
  if (!is_executable(node) || node.type == ResourceType::kSeed) return false;
  return node.source ? trim(node.source->text).empty() : node.type == ResourceType::kModel;
}

class Selector {
 public:
  Selector(const Graph& graph, const SelectionRequest& request, Events& events)
      : graph_(graph), request_(request), events_(events), enabled_(graph.size()) {
    for (NodeId id = 0; id < graph.size(); ++id) enabled_[id] = graph.node(id).enabled();
    for (const auto& entry : graph.manifest().selectors.as_dict()) names_.push_back(jinja::to_string(entry.key));
  }

  NodeSet select() {
    if (!request_.selector.empty()) return named(request_.selector);
    if (request_.select.empty() && request_.exclude.empty()) {
      for (const std::string& name : names_) {
        if (!graph_.manifest().selectors[name]["default"].truthy()) continue;
        events_.emit({"DefaultSelector", Level::kInfo, "Using default selector " + name});
        return named(name);
      }
    }
    return resolve(parse_selection(request_.select, request_.exclude, request_.indirect));
  }

 private:
  NodeSet resolve(const Selection& selection) {
    NodeSet set = evaluate(selection).chosen;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!set[id]) continue;
      const Node& node = graph_.node(id);
      set[id] = std::ranges::count(request_.types, node.type) > 0 && (request_.keep_blank || !is_blank(node));
    }
    return set;
  }

  [[noreturn]] void refuse_name(const std::string& name) const {
    throw runtime_error("Could not find a selector named '{}' in selectors.yml.", name).hint(suggest(name, names_));
  }

  const NodeSet& named(const std::string& name) {
    if (const auto known = resolved_.find(name); known != resolved_.end()) return known->second;
    const Value& entry = graph_.manifest().selectors[name];
    if (entry.is_absent()) refuse_name(name);
    const bool circular = std::ranges::count(open_, name) > 0;
    open_.push_back(name);
    try {
      if (circular) throw runtime_error("Circular dependency between selectors: {}.", join(open_, " --> "));
      if (open_.size() > kMaxSelectorDepth) throw runtime_error("Selectors nest more than {} deep.", kMaxSelectorDepth);
      NodeSet set = resolve(parse_selector_definition(entry["definition"], request_.indirect));
      open_.pop_back();
      return resolved_[name] = std::move(set);
    } catch (Error& error) {
      if (error.subject.empty()) error.subject = fmt::format("selector {} (selectors.yml)", name);
      throw;
    }
  }

  NodeSet matching(const Criterion& criterion) {
    NodeSet set(graph_.size());
    if (criterion.method != "selector") {
      const NodeFilter filter =
          method_filter({jinja::to_string(criterion.value), criterion, graph_.manifest(), request_.state, events_});
      for (NodeId id = 0; id < graph_.size(); ++id) set[id] = enabled_[id] && filter(graph_.node(id));
      return set;
    }
    const std::string pattern = jinja::to_string(criterion.value);
    const auto matches = [&](const std::string& name) { return matches_pattern(name, pattern); };
    if (std::ranges::none_of(names_, matches)) refuse_name(pattern);
    for (const std::string& name : names_) {
      if (matches(name)) combine(set, named(name), Kind::kUnion);
    }
    return set;
  }

  NodeSet with_relatives(NodeSet set, const Criterion& criterion) const {
    if (criterion.childrens_parents) {
      set = graph_.with_descendants(std::move(set));
      combine(set, enabled_, Kind::kIntersection);
      return graph_.with_ancestors(std::move(set));
    }
    if (criterion.parents == 0 && criterion.children == 0) return set;
    NodeSet all = graph_.with_ancestors(set, criterion.parents);
    combine(all, graph_.with_descendants(std::move(set), criterion.children), Kind::kUnion);
    combine(all, enabled_, Kind::kIntersection);
    return all;
  }

  bool has_all_parents(NodeId id, const NodeSet& set) const {
    return std::ranges::all_of(graph_.parents(id), [&](NodeId parent) { return set[parent]; });
  }

  Choice with_tests(const NodeSet& set, Indirect indirect) const {
    Choice choice{set, set};
    if (indirect == Indirect::kEmpty) return choice;
    NodeSet available = set;
    if (indirect == Indirect::kBuildable) {
      available = graph_.with_ancestors(set);
      for (NodeId id = 0; id < graph_.size(); ++id) {
        if (graph_.node(id).type == ResourceType::kSource) available[id] = true;
      }
    }
    const NodeSet near = graph_.with_descendants(set, 1);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!near[id] || set[id] || !enabled_[id] || !is_test(graph_.node(id))) continue;
      choice.possible[id] = true;
      choice.chosen[id] = indirect == Indirect::kEager || has_all_parents(id, available);
    }
    return choice;
  }

  void admit_tests(Choice& choice, Indirect indirect) const {
    if (indirect != Indirect::kCautious && indirect != Indirect::kBuildable) return;
    const NodeSet available = indirect == Indirect::kCautious ? choice.chosen : graph_.with_ancestors(choice.chosen);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (choice.possible[id] && has_all_parents(id, available)) choice.chosen[id] = true;
    }
  }

  Choice evaluate(const Selection& selection) {
    check_interrupt();
    if (selection.kind == Kind::kEverything) return {enabled_, enabled_};
    if (selection.kind == Kind::kCriterion) {
      const Criterion& criterion = selection.criterion;
      if (criterion.method == "column" && request_.by_column)
        return with_tests(request_.by_column(criterion), selection.indirect);
      // A named selector has made its own choice of tests.
      return with_tests(with_relatives(matching(criterion), criterion),
                        criterion.method == "selector" ? Indirect::kEmpty : selection.indirect);
    }
    if (selection.parts.empty()) return {NodeSet(graph_.size()), NodeSet(graph_.size())};
    Choice choice = evaluate(selection.parts.front());
    for (std::size_t i = 1; i < selection.parts.size(); ++i) {
      const Choice part = evaluate(selection.parts[i]);
      combine(choice.chosen, part.chosen, selection.kind);
      combine(choice.possible, part.possible, selection.kind);
    }
    admit_tests(choice, selection.indirect);
    combine(choice.possible, choice.chosen, Kind::kUnion);
    if (!selection.word.empty() && std::ranges::count(choice.chosen, true) == 0) warn_of(selection);
    return choice;
  }

  void warn_of(const Selection& selection) const {
    std::string message = fmt::format("The selection criterion '{}' does not match any enabled nodes", selection.word);
    const Criterion& first = selection.parts.front().criterion;
    if (selection.parts.size() == 1 && first.method == "fqn") {
      Strings names;
      for (const Node& node : graph_.manifest().nodes) {
        if (node.is_refable()) names.push_back(node.name);
      }
      if (const std::string near = suggest(first.value.as_string(), names); !near.empty()) message += ". " + near;
    }
    events_.warn(
        {"NoNodesForSelectionCriteria", Level::kWarn, message, nullptr, Value::dict({{"spec_raw", selection.word}})});
  }

  const Graph& graph_;
  const SelectionRequest& request_;
  Events& events_;
  NodeSet enabled_;
  Strings names_;  ///< The names of all selectors.
  Strings open_;   ///< The names of the selectors that are being resolved, outermost first.
  std::map<std::string, NodeSet> resolved_;
};

}  // namespace

NodeSet select_nodes(const Graph& graph, const SelectionRequest& request, Events& events) {
  return Selector(graph, request, events).select();
}

}  // namespace flowstone
