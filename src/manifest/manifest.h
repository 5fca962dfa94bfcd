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
  std::string root;  ///< Absolute.
  Value settings;    ///< Its dbt_project.yml, rendered as dbt renders it.
  /// A dict: what `var()` sees in this package's nodes, `--vars` included. Values are not yet rendered.
  Value vars = Value::dict();
};

/// What a call of `ref()` asked for.
struct RefTarget {
  std::string package;  ///< "" for any.
  std::string name;
  Value version;  ///< None for the latest.
};

/// A parsed project. Elements never move, and only Node::compiled changes once loading has ended.
class Manifest {
 public:
  std::vector<Package> packages;  ///< The root project first.
  NodeList nodes;                 ///< Of every resource type, sources too.
  NodeList disabled;              ///< Several may have one unique id.
  std::deque<Macro> macros;       ///< The built-in ones too.

  // Each is a dict, ready for the key of the same name in manifest.json.
  Value docs = Value::dict();       ///< By unique id.
  Value groups = Value::dict();     ///< By unique id.
  Value selectors = Value::dict();  ///< By name: `{name, description, default, definition}`.

  const Package& root() const { return packages.front(); }

  // Each gives null if there is none.
  const Package* find_package(std::string_view name) const;
  Node* find(std::string_view unique_id);
  const Node* find(std::string_view unique_id) const;
  /// In dbt's order of packages, for a call made by a node of `from_package`.
  const Node* resolve_ref(const RefTarget& target, std::string_view from_package) const;
  const Node* resolve_source(std::string_view source, std::string_view table, std::string_view from_package) const;
  /// Likewise for what has no versions: a function, a metric and so on. `package` is "" for any.
  const Node* resolve(ResourceType type, std::string_view package, std::string_view name,
                      std::string_view from_package) const;

  /// In `nodes`; of the first, if several have the id.
  std::optional<std::size_t> position_of(std::string_view unique_id) const;
  bool has_repeated_ids() const;

  /// Lets the searches see the nodes appended since the last one. They do this themselves, so call it only before
  /// several threads search at once.
  void index() const;

 private:
  template <typename Matches>
  const Node* search(std::string_view name, std::string_view package, std::string_view from_package,
                     Matches matches) const;

  mutable std::size_t indexed_ = 0;
  mutable std::unordered_map<std::string_view, std::size_t> by_id_;
  /// Tests are left out. A source is under "source.table".
  mutable std::unordered_map<std::string, std::vector<const Node*>> by_name_;
};

/// Whether `ref(name, version=version)` means this node, if its name is right. None asks for the latest.
bool has_version(const Node& node, const Value& version);

/// The value of `graph`: a new dict of `nodes`, `sources`, `exposures` and the rest, each by unique id.
Value graph_value(const Manifest& manifest);

}  // namespace flowstone
