#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "manifest/macro.h"
#include "manifest/node_list.h"

namespace flowstone {

/// The root project or an installed package.
struct Package {
  std::string name;
  std::string root;  ///< The absolute path of the package's folder.
  Value settings;    ///< The package's dbt_project.yml, rendered as dbt renders it.
  /// A dict: what `var()` sees in this package's nodes, `--vars` included. Values are not yet rendered.
  Value vars = Value::dict();
};

/// What a call of `ref()` asked for.
struct RefTarget {
  std::string package;  ///< If "", a node of any package matches.
  std::string name;
  Value version;  ///< If None, the latest version matches.
};

/// A parsed project. Elements never move, and only Node::compiled changes once loading has ended.
class Manifest {
 public:
  std::vector<Package> packages;  ///< The root project is the first.
  NodeList nodes;                 ///< The nodes of every resource type, including sources.
  NodeList disabled;              ///< Several disabled nodes may share one unique id.
  std::deque<Macro> macros;       ///< Includes the built-in macros.

  // `docs`, `groups` and `selectors` are dicts, ready for the keys of the same names in manifest.json.
  Value docs = Value::dict();       ///< By unique id.
  Value groups = Value::dict();     ///< By unique id.
  Value selectors = Value::dict();  ///< By name: `{name, description, default, definition}`.

  const Package& root() const { return packages.front(); }

  // Each of the find and resolve functions returns null if nothing matches.
  const Package* find_package(std::string_view name) const;
  Node* find(std::string_view unique_id);
  const Node* find(std::string_view unique_id) const;
  /// The node that `ref()` names when a node of `from_package` calls it. Packages are searched in dbt's order.
  const Node* resolve_ref(const RefTarget& target, std::string_view from_package) const;
  const Node* resolve_source(std::string_view source, std::string_view table, std::string_view from_package) const;
  /// The node of a type that has no versions, such as a function or a metric, as a node of `from_package` sees it. If
  /// `package` is "", packages are searched in dbt's order.
  const Node* resolve(ResourceType type, std::string_view package, std::string_view name,
                      std::string_view from_package) const;

  /// The node's position in `nodes`. If several nodes have the id, it is the position of the first.
  std::optional<std::size_t> position_of(std::string_view unique_id) const;
  bool has_repeated_ids() const;

  /// Indexes the nodes that were appended since the last search. Each search does this itself, so call it only before
  /// several threads search at once.
  void index() const;

 private:
  template <typename Matches>
  const Node* search(std::string_view name, std::string_view package, std::string_view from_package,
                     Matches matches) const;

  mutable std::size_t indexed_ = 0;
  mutable std::unordered_map<std::string_view, std::size_t> by_id_;
  /// The nodes by name, without tests. A source's name here is "source.table".
  mutable std::unordered_map<std::string, std::vector<const Node*>> by_name_;
};

/// Whether `ref(name, version=version)` means this node, if its name is right. None asks for the latest.
bool has_version(const Node& node, const Value& version);

/// The value of `graph`: a new dict of `nodes`, `sources`, `exposures` and the rest, each by unique id.
Value graph_value(const Manifest& manifest);

}  // namespace flowstone
