#include "graph/column_paths.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/methods.h"
#include "jinja/ops.h"
#include "manifest/views.h"

namespace flowstone {
namespace {

Strings spellings(const Node& node) {
  if (node.type == ResourceType::kSource) {
    const std::string name = jinja::to_string(node.fields["source_name"]) + "." + node.name;
    return {name, node.package_name + "." + name, node.unique_id};
  }
  if (!node.is_refable()) return {};
  Strings names = {node.unique_id};
  const Value& version = node.fields["version"];
  for (const std::string& name : {node.name, node.package_name + "." + node.name}) {
    if (has_version(node, {})) names.push_back(name);
    if (!version.is_nothing()) names.push_back(name + ".v" + jinja::to_string(version));
  }
  return names;
}

/// Goes from `starts` along what `links_of` gives, one node further in each round.
template <typename LinksOf>
std::vector<Link> walk(const std::vector<Origin>& starts, std::size_t depth, const LinksOf& links_of) {
  std::vector<Link> links;
  std::set<Origin> seen(starts.begin(), starts.end());
  for (std::vector<Origin> rim = starts; !rim.empty() && depth > 0; --depth) {
    std::vector<Origin> next;
    for (const Origin& at : rim) {
      links_of(at, links, [&](const Origin& origin) {
        if (origin.node != nullptr && seen.insert(origin).second) next.push_back(origin);
      });
    }
    rim = std::move(next);
  }
  return links;
}

}  // namespace

std::vector<Origin> named_columns(const Graph& graph, std::string_view text) {
  std::vector<Origin> named;
  for (const Node& node : graph.manifest().nodes) {
    for (const std::string& name : node.enabled() ? spellings(node) : Strings()) {
      if (text.size() > name.size() + 1 && text.starts_with(name) && text[name.size()] == '.')
        named.push_back({&node, std::string(text.substr(name.size() + 1))});
    }
  }
  return named;
}

NodeSet nodes_around(const Graph& graph, const std::vector<Origin>& named, bool below) {
  const Manifest& manifest = graph.manifest();
  const auto id_of = [&](const Node& node) { return manifest.position_of(node.unique_id).value_or(0); };
  std::vector<std::pair<std::size_t, std::size_t>> feeds;
  for (const Node& node : manifest.nodes) {
    const Node* target = is_view_model(node) ? declared_target(manifest, node) : nullptr;
    if (target != nullptr) feeds.emplace_back(id_of(node), id_of(*target));
  }
  NodeSet set(graph.size());
  for (const Origin& origin : named) set[id_of(*origin.node)] = true;
  for (const bool down : {true, false}) {
    for (NodeSet before; (below || !down) && before != set;) {
      before = set;
      set = down ? graph.with_descendants(set) : graph.with_ancestors(set);
      for (const auto& [view, target] : feeds) {
        if (set[down ? view : target]) set[down ? target : view] = true;
      }
    }
    // A test would bring in all that it reads.
    for (NodeId id = 0; id < graph.size(); ++id)
      set[id] = set[id] && (graph.node(id).is_refable() || graph.node(id).type == ResourceType::kSource);
  }
  return set;
}

std::vector<Origin> matching_columns(const ColumnLineage& lineage, const std::vector<Origin>& named) {
  std::vector<Origin> found;
  for (const auto& [node, name] : named) {
    const auto traced = lineage.find(node);
    if (traced == lineage.end()) continue;
    const TracedColumn* exact = traced->second.find(name);
    for (const TracedColumn& column : traced->second.columns) {
      if (exact != nullptr ? &column == exact : matches_pattern(column.name, name))
        found.push_back({node, column.name});
    }
  }
  return found;
}

std::vector<Link> links_above(const ColumnLineage& lineage, const std::vector<Origin>& starts, std::size_t depth,
                              bool with_indirect) {
  std::set<const Node*> rows_seen;
  return walk(starts, depth, [&](const Origin& at, std::vector<Link>& links, const auto& go_on) {
    const auto traced = lineage.find(at.node);
    if (traced == lineage.end()) return;
    const auto follow = [&](const Trace& trace, const Origin& to) {
      for (const auto& [origin, roles] : trace.origins) {
        links.push_back({origin, to, roles});
        if (with_indirect || (roles & Trace::kReaches) != 0) go_on(origin);
      }
    };
    if (const TracedColumn* column = traced->second.find(at.column)) follow(*column, at);
    if (rows_seen.insert(at.node).second) follow(traced->second.rows, {at.node});
  });
}

std::vector<Link> links_below(const Graph& graph, const ColumnLineage& lineage, const std::vector<Origin>& starts,
                              std::size_t depth) {
  std::map<const Node*, std::vector<Link>> links_from;
  for (const NodeId id : graph.order()) {
    const Node& node = graph.node(id);
    const auto add_unknown = [&](const Origin& to) {
      for (const NodeId parent : graph.parents(id))
        links_from[&graph.node(parent)].push_back({{&graph.node(parent)}, to});
    };
    if (node.type == ResourceType::kExposure && node.enabled()) add_unknown({&node});
    const auto traced = lineage.find(&node);
    if (traced == lineage.end()) continue;
    const auto add = [&](const Trace& trace, const Origin& to) {
      for (const auto& [origin, roles] : trace.origins) links_from[origin.node].push_back({origin, to, roles});
      if (!trace.untraced.empty()) add_unknown(to);
    };
    for (const TracedColumn& column : traced->second.columns) add(column, {&node, column.name});
    add(traced->second.rows, {&node});
  }
  std::set<std::pair<Origin, Origin>> listed;
  return walk(starts, depth, [&](const Origin& at, std::vector<Link>& links, const auto& go_on) {
    const auto add = [&](const Link& link) {
      if (listed.emplace(link.from, link.to).second) links.push_back(link);
      go_on(link.to);
    };
    for (const Link& link : links_from[at.node]) {
      if (at.column.empty()) {
        // Other rows in a node change all that reads it.
        add({at, {link.to.node}, link.roles == 0 ? 0 : Trace::kReaches});
      } else if (link.from.column.empty() || equal_ignoring_case(link.from.column, at.column)) {
        add({at, link.to, link.roles});
      }
    }
    // A child may count those rows, and read no column.
    for (const NodeId child :
         at.column.empty()
             ? graph.children(static_cast<NodeId>(graph.manifest().position_of(at.node->unique_id).value_or(0)))
             : NodeIds()) {
      const Node& node = graph.node(child);
      const bool writes_to_it = is_view_model(node) && declared_target(graph.manifest(), node) == at.node;
      if (node.is_refable() && !writes_to_it) add({at, {&node}, Trace::kReaches});
    }
  });
}

}  // namespace flowstone
