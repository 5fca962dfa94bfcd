#include "project/link.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "jinja/ops.h"
#include "project/records.h"

namespace flowstone {
namespace {

/// The name by which a need refers to this node, and the type that such a need asks for.
std::pair<std::string, ResourceType> identity_of(const Node& node) {
  if (node.type == ResourceType::kSource)
    return {jinja::to_string(node.fields["source_name"]) + "." + node.name, node.type};
  return {node.name, node.is_refable() ? ResourceType::kModel : node.type};
}

std::string name_of(const Need& need) {
  return need.type == ResourceType::kSource ? need.target.package + "." + need.target.name : need.target.name;
}

std::string plural_of(std::string_view type) {
  if (type == "analysis") return "analyses";
  return type == "saved_query" ? "saved_queries" : concat({type, "s"});
}

Error duplicate_error(const Node& first, const Node& second) {
  const std::string advice =
      second.is_generic_test() ? "Remove one, or give one its own 'name'." : "Rename or disable one of them.";
  return compilation_error("There are two {} with the name \"{}\":\n- {} ({})\n- {} ({})",
                           plural_of(resource_type_name(first.type)), identity_of(first).first, first.unique_id,
                           first.place.path, second.unique_id, second.place.path)
      .at(second.place)
      .hint(advice);
}

/// A function's overloads are files of their own, but no nodes.
void absorb_overloads(Drafts& drafts) {
  for (const auto& draft : drafts) {
    if (!draft || draft->node.type != ResourceType::kFunction || !draft->node.fields["overloads"].truthy()) continue;
    for (const Value& overload : draft->node.fields["overloads"].as_list()) {
      const std::string id =
          fmt::format("function.{}.{}", draft->node.package_name, overload["defined_in"].as_string());
      const auto found =
          std::ranges::find_if(drafts, [&](const auto& other) { return other && other->node.unique_id == id; });
      if (found == drafts.end() || *found == draft) {
        throw parsing_error("Function overload '{}' (defined_in) not found.", overload["defined_in"].as_string())
            .at(draft->node.place)
            .hint("Each overload needs a file of its own in functions/.");
      }
      put(overload, "raw_body", (*found)->node.source->text);
      put(overload, "compiled_body", {});
      draft->needs.insert(draft->needs.end(), (*found)->needs.begin(), (*found)->needs.end());
      found->reset();
    }
  }
  std::erase(drafts, nullptr);
}

class Linker {
 public:
  explicit Linker(Parser& parser) : parser_(parser), manifest_(parser.runtime.manifest) {
    for (const Node& node : manifest_.disabled) disabled_.emplace(identity_of(node).first, &node);
  }

  /// Turns the node's needs into dependencies. Unless `reports` is set, it gives up at a missing node and changes only
  /// this node, so that several threads can call it.
  bool resolve(Node& node, std::vector<Need>& needs, bool reports) {
    // dbt lists sources first, then refs, metrics and functions.
    const auto rank = [](const Need& need) { return std::pair(need.type != ResourceType::kSource, need.type); };
    if (!std::ranges::is_sorted(needs, {}, rank)) std::ranges::stable_sort(needs, {}, rank);
    std::unordered_set<const Node*> seen;
    const std::size_t known = node.depends_on.size();
    for (const Need& need : needs) {
      try {
        const Node* found = find(need, node.package_name);
        if (found == nullptr && !reports) {
          node.depends_on.resize(known);
          return false;
        }
        if (found == nullptr) {
          report_missing(node, need);
        } else if (needs.size() == 1 || seen.insert(found).second) {
          check_ref(node, need, *found);
          node.depends_on.push_back(found->unique_id);
        }
      } catch (Error& error) {
        error.subject = node.describe();
        throw std::move(error).at(need.place).at(node.place);
      }
    }
    if (node.type != ResourceType::kSemanticModel || node.depends_on.empty()) return true;
    const Node& model = *manifest_.find(node.depends_on.front());
    put(node.fields, "node_relation",
        record({{"alias", model.alias},
                {"schema_name", model.schema},
                {"database", model.database},
                {"relation_name", or_none(model.fields["relation_name"])}}));
    return true;
  }

 private:
  const Node* find(const Need& need, const std::string& from) const {
    const RefTarget& target = need.target;
    if (need.type == ResourceType::kModel) return manifest_.resolve_ref(target, from);
    if (need.type == ResourceType::kSource) return manifest_.resolve_source(target.package, target.name, from);
    return manifest_.resolve(need.type, target.package, target.name, from);
  }

  const Node* find_disabled(const Need& need) const {
    const auto [first, last] = disabled_.equal_range(name_of(need));
    const auto found = std::find_if(first, last, [&](const auto& entry) {
      const Node& node = *entry.second;
      const bool any_package = need.type == ResourceType::kSource || need.target.package.empty();
      return identity_of(node).second == need.type && has_version(node, need.target.version) &&
             (any_package || node.package_name == need.target.package);
    });
    return found == last ? nullptr : found->second;
  }

  Strings names_like(const Need& need) const {
    Strings names;
    for (const Node& node : manifest_.nodes) {
      if (node.type == ResourceType::kTest) continue;
      if (auto [name, type] = identity_of(node); type == need.type) names.push_back(std::move(name));
    }
    return names;
  }

  std::string advice_for(const Need& need) const {
    const Strings names = names_like(need);
    if (std::ranges::count(names, name_of(need)) > 0)
      return "A node of that name exists, but not in that package or version.";
    std::string near = suggest(name_of(need), names);
    if (!near.empty()) return near;
    return need.type == ResourceType::kModel ? "The name of a model or seed is that of its file, without the extension."
                                             : "Declare it in a property file.";
  }

  void report_missing(Node& node, const Need& need) {
    const RefTarget& target = need.target;
    const Node* disabled = find_disabled(need);
    const bool has_package = need.type != ResourceType::kSource && !target.package.empty();
    std::string type(resource_type_name(node.type));
    type[0] = upper(type)[0];
    const std::string cause = fmt::format(
        "{} '{}' ({}) depends on a {} named '{}' {}{}which {}.", type, node.unique_id, node.original_file_path,
        need.type == ResourceType::kModel ? "node" : resource_type_name(need.type), name_of(need),
        target.version.is_nothing() ? "" : fmt::format("with version '{}' ", jinja::to_string(target.version)),
        has_package ? fmt::format("in package or project '{}' ", target.package) : "",
        disabled != nullptr ? "is disabled" : "was not found");
    if (node.type != ResourceType::kTest) {
      throw Error(ErrorKind::kCompilation, cause)
          .hint(disabled == nullptr ? advice_for(need)
                                    : fmt::format("Enable it ({}), or disable this node too.", disabled->place.path));
    }
    node.config = overlay(node.config, record({{"enabled", false}}));
    if (disabled != nullptr) return;
    parser_.warn("NodeNotFoundOrDisabled",
                 cause + parser_.suggest_in_warning(name_of(need), [&] { return names_like(need); }),
                 need.place.known() ? need.place : node.place);
  }

  void check_unambiguous(const Node& node, const Need& need, const Node& found) const {
    if (!need.target.package.empty() || found.package_name == node.package_name ||
        found.package_name == manifest_.root().name)
      return;
    for (const Package& package : manifest_.packages) {
      const Node* other = manifest_.resolve_ref({package.name, need.target.name, need.target.version}, "");
      if (other == nullptr || other == &found) continue;
      throw compilation_error("The ref to '{}' is ambiguous: it could mean {} or {}.", found.name, found.unique_id,
                              other->unique_id)
          .hint(fmt::format("Name the package: ref('{}', '{}').", found.package_name, found.name));
    }
  }

  void check_ref(const Node& node, const Need& need, const Node& found) const {
    if (need.type != ResourceType::kModel) return;
    check_unambiguous(node, need, found);
    const Value& access = found.fields["access"];
    if (!access.is_string() || access.as_string() == "public" || node.type == ResourceType::kSqlOperation) return;
    const bool walled_off = found.package_name != node.package_name &&
                            manifest_.find_package(found.package_name)->settings["restrict-access"].truthy();
    const bool is_private = access.as_string() == "private";
    const Value& group = found.fields["group"];
    if (!walled_off && (!is_private || (group.truthy() && jinja::equal(group, node.fields["group"])))) return;
    throw parsing_error(
        "Node {} attempted to reference node {}, which is not allowed because the referenced node is {} to the '{}' "
        "{}.",
        node.unique_id, found.unique_id, access.as_string(), is_private ? jinja::to_string(group) : found.package_name,
        is_private ? "group" : "package")
        .hint("Widen that model's 'access', or move this node to where it may use it.");
  }

  Parser& parser_;
  Manifest& manifest_;
  std::unordered_multimap<std::string, const Node*> disabled_;
};

}  // namespace

void link(Parser& parser, Drafts drafts) {
  absorb_overloads(drafts);
  Manifest& manifest = parser.runtime.manifest;
  std::vector<Node*> added;
  added.reserve(drafts.size());
  for (const auto& draft : drafts) {
    const bool enabled = draft->node.enabled();
    Node& node = (enabled ? manifest.nodes : manifest.disabled).add(std::move(draft->owned));
    added.push_back(enabled ? &node : nullptr);
  }
  const bool has_repeats = manifest.has_repeated_ids();
  Linker linker(parser);
  parser.for_each(drafts.size(), [&](std::size_t i, Worker&) {
    Node* node = added[i];
    if (has_repeats && node != nullptr && manifest.find(node->unique_id) != node)
      throw duplicate_error(*manifest.find(node->unique_id), *node);
    if (node == nullptr || linker.resolve(*node, drafts[i]->needs, false)) drafts[i].reset();
  });
  for (std::size_t i = 0; i < drafts.size(); ++i) {
    if (drafts[i]) linker.resolve(*added[i], drafts[i]->needs, true);
  }
  parser.flush_warnings();
}

}  // namespace flowstone
