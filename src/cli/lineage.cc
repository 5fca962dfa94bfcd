#include "report/lineage.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/secrets.h"
#include "cli/commands.h"
#include "cli/workspace.h"
#include "graph/column_paths.h"
#include "jinja/json.h"
#include "jinja/ops.h"
#include "report/column_lineage.h"
#include "report/json_text.h"

namespace flowstone {
namespace {

/// The paths through some columns.
struct Paths {
  const ColumnLineage& lineage;
  std::vector<Origin> starts;
  std::vector<Link> above;
  std::vector<Link> below;

  /// Why the column's inputs may be incomplete, or "".
  std::string untraced(const Origin& origin) const {
    const auto traced = lineage.find(origin.node);
    if (traced == lineage.end()) return "";
    const TracedColumn* column = traced->second.find(origin.column);
    return column != nullptr ? column->untraced : traced->second.rows.untraced;
  }
};

bool is_exposure(const Origin& origin) {
  return origin.node != nullptr && origin.node->type == ResourceType::kExposure;
}
bool reaches(const Link& link) { return (link.roles & Trace::kReaches) != 0; }

std::string name_of(const Origin& origin) {
  if (origin.node == nullptr) return origin.column;
  if (is_exposure(origin)) return "the exposure " + origin.node->name;
  return origin.column.empty() ? "the rows of " + display_name(*origin.node)
                               : display_name(*origin.node) + "." + origin.column;
}

/// "value", "exposure", "untraced", or the roles.
Strings kinds_of(const Link& link) {
  if (link.roles == 0) return {is_exposure(link.to) ? "exposure" : "untraced"};
  if (!reaches(link)) return role_names(link.roles);
  return {link.to.column.empty() ? "rows" : "value"};
}

/// What lies beyond a column that has been shown is not shown again.
class Tree {
 public:
  Tree(const Paths& paths, const std::vector<Link>& links, bool upwards) : paths_(paths), upwards_(upwards) {
    for (const Link& link : links) {
      if (!upwards || reaches(link)) next_.emplace(upwards ? link.to : link.from, &link);
    }
  }

  std::string beyond(const Origin& start) {
    std::string text;
    std::vector<std::pair<const Link*, std::size_t>> open;
    const auto add_links = [&](const Origin& at, std::size_t depth) {
      const std::size_t first = open.size();
      for (auto [link, end] = next_.equal_range(at); link != end; ++link) open.emplace_back(link->second, depth);
      std::reverse(open.begin() + static_cast<std::ptrdiff_t>(first), open.end());
    };
    shown_.insert(start);
    for (add_links(start, 1); !open.empty();) {
      const auto [link, depth] = open.back();
      open.pop_back();
      const Origin& at = upwards_ ? link->from : link->to;
      const bool is_new = shown_.insert(at).second;
      Strings notes = reaches(*link) || is_exposure(at) ? Strings() : kinds_of(*link);
      if (const std::string why = paths_.untraced(at); !why.empty() && (upwards_ || link->roles == 0))
        notes = {"untraced: " + why};
      if (at.node == nullptr) notes.emplace_back("not of this project");
      if (!is_new && next_.contains(at)) notes.emplace_back("as above");
      constexpr std::size_t kDeepestIndent = 40;
      text += concat({std::string(2 * std::min(depth, kDeepestIndent), ' '), name_of(at),
                      notes.empty() ? "" : " (" + join(notes, ", ") + ")", "\n"});
      if (is_new) add_links(at, depth + 1);
    }
    return text.empty() ? "  no column\n" : text;
  }

 private:
  const Paths& paths_;
  bool upwards_;
  std::multimap<Origin, const Link*> next_;
  std::set<Origin> shown_;
};

std::string as_text(const Paths& paths) {
  Strings parts;
  for (const Origin& start : paths.starts) {
    const std::string why = paths.untraced(start);
    parts.push_back(fmt::format(
        "{0}{1} is fed by:\n{2}\n{0} feeds:\n{3}", name_of(start), why.empty() ? "" : " (untraced: " + why + ")",
        Tree(paths, paths.above, true).beyond(start), Tree(paths, paths.below, false).beyond(start)));
  }
  std::map<Origin, Roles> deciders;
  for (const Link& link : paths.above) {
    if (!reaches(link)) deciders[link.from] |= link.roles;
  }
  if (!deciders.empty()) parts.emplace_back("On the way there, these only filter, join, group or sort:\n");
  for (const auto& [origin, roles] : deciders)
    parts.back() += fmt::format("  {} ({})\n", name_of(origin), join(role_names(roles), ", "));
  return join(parts, "\n");
}

std::string as_json(const Paths& paths) {
  const auto links_value = [&](const std::vector<Link>& links) {
    Value list = Value::list();
    for (const Link& link : links) {
      list.as_list().push_back(Value::dict({{"from", origin_value(link.from)},
                                            {"to", origin_value(link.to)},
                                            {"kinds", Value::list_of(kinds_of(link))}}));
    }
    return list;
  };
  const Value starts = Value::list();
  for (const Origin& start : paths.starts) starts.as_list().push_back(origin_value(start));
  std::set<Origin> met(paths.starts.begin(), paths.starts.end());
  for (const Link& link : paths.above) met.insert(link.from);
  for (const Link& link : paths.below) met.insert(link.to);
  const Value untraced = Value::list();
  for (const Origin& origin : met) {
    if (const std::string why = paths.untraced(origin); !why.empty())
      untraced.as_list().emplace_back(origin_value(origin)).as_dict().set("reason", why);
  }
  const Value whole = Value::dict({{"columns", starts},
                                   {"upstream", links_value(paths.above)},
                                   {"downstream", links_value(paths.below)},
                                   {"untraced", untraced}});
  return jinja::to_json(scrubbed(whole), {.indent = 2, .lenient = true}) + "\n";
}

std::string as_mermaid(const Paths& paths) {
  std::map<Origin, std::size_t> numbers;
  std::string text = "flowchart LR\n";
  const auto box = [&](const Origin& origin) {
    const auto [known, is_new] = numbers.emplace(origin, numbers.size());
    if (is_new) text += fmt::format("  c{}[\"{}\"]\n", known->second, mermaid_escape(name_of(origin)));
    return known->second;
  };
  for (const Origin& start : paths.starts) text += fmt::format("  style c{} stroke-width:3px\n", box(start));
  for (const std::vector<Link>* links : {&paths.above, &paths.below}) {
    for (const Link& link : *links) {
      if (links == &paths.above && link.to.column.empty()) continue;
      const std::size_t from = box(link.from);
      const std::size_t to = box(link.to);
      const bool is_plain = reaches(link) || is_exposure(link.to);
      text += fmt::format("  c{} {} c{}\n", from, is_plain ? "-->" : "-. " + join(kinds_of(link), ", ") + " .->", to);
    }
  }
  return text;
}

Error no_such_column(const Job& job, const Graph& graph, const ColumnLineage& lineage,
                     const std::vector<Origin>& named) {
  Strings names;
  if (named.empty()) {
    for (const Node& node : graph.manifest().nodes) {
      if (node.is_refable() || node.type == ResourceType::kSource) names.push_back(display_name(node));
    }
    const std::string near = suggest(job.operand.substr(0, job.operand.rfind('.')), names);
    return runtime_error("'{}' names no column of a model, a seed, a snapshot or a source.", job.operand)
        .hint(near.empty() || std::ranges::count(names, job.operand) > 0
                  ? "Write it as orders.amount, or as raw.orders.amount for a source."
                  : near);
  }
  const TracedNode& traced = lineage.at(named[0].node);
  for (const TracedColumn& column : traced.columns) names.push_back(column.name);
  const std::string near = suggest(named[0].column, names);
  return runtime_error("{} has no column '{}'{}.", named[0].node->describe(), named[0].column,
                       traced.rows.untraced.empty() ? "" : " that is known: " + traced.rows.untraced)
      .hint(near.empty() && !names.empty() ? fmt::format("Its columns are {}.", join(names, ", ")) : near);
}

}  // namespace

Exit lineage_command(const Job& job) {
  return with_workspace(job, [&](Workspace& workspace) {
    const Graph& graph = workspace.graph();
    const std::vector<Origin> named = named_columns(graph, job.operand);
    const ColumnLineage lineage =
        named.empty() ? ColumnLineage() : workspace.trace_columns(nodes_around(graph, named, true));
    Paths paths{lineage, matching_columns(lineage, named)};
    if (paths.starts.empty()) throw no_such_column(job, graph, lineage, named);
    paths.above = links_above(lineage, paths.starts, kAnyDepth, false);
    paths.below = links_below(graph, lineage, paths.starts, kAnyDepth);
    const std::string output = job.text("output");
    job.log.answer_verbatim(output == "json" ? as_json(paths)
                                             : scrub_secrets(output == "mermaid" ? as_mermaid(paths) : as_text(paths)));
    return Exit::kSuccess;
  });
}

}  // namespace flowstone
