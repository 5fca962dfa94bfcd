#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "manifest/macro.h"
#include "manifest/node.h"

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
  std::deque<Node> nodes;         ///< Of every resource type, sources too.
  std::deque<Node> disabled;
  std::deque<Macro> macros;  ///< The built-in ones too.

  const Package& root() const { return packages.front(); }

  // Each gives null if there is none.
  const Package* find_package(std::string_view name) const;
  Node* find(std::string_view unique_id);
  const Node* find(std::string_view unique_id) const;
  /// In dbt's order of packages, for a call made by a node of `from_package`.
  const Node* resolve_ref(const RefTarget& target, std::string_view from_package) const;
  const Node* resolve_source(std::string_view source, std::string_view table, std::string_view from_package) const;
};

/// The value of `graph`: a new dict of `nodes`, `sources`, `exposures` and the rest, each by unique id.
Value graph_value(const Manifest& manifest);

}  // namespace flowstone
