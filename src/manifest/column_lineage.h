#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "manifest/node.h"

// Where each column's values come from. docs/lineage.md has the rules.
namespace flowstone {

/// The ways in which a column decides a result that its values do not reach. Each is one bit of Roles.
enum Role : std::uint8_t { kFilters = 1, kJoins = 2, kGroups = 4, kSorts = 8 };
using Roles = unsigned;

/// "filter", "join", "group" and "sort".
Strings role_names(Roles roles);

/// A column of a node or, with no node, of a table or a file that the project does not declare.
struct Origin {
  const Node* node = nullptr;
  std::string column;  ///< With no node, the table's name comes first.

  bool operator==(const Origin&) const = default;
  bool operator<(const Origin& other) const;
};

struct Trace {
  std::map<Origin, Roles> origins;  ///< Those whose values reach it have the bit kReaches too.
  std::string untraced;             ///< Why `origins` may lack some, or "".

  static constexpr Roles kReaches = 16;

  void add(const Trace& other);
  /// Adds what decides this without reaching it.
  void add_as(const Trace& other, Role role);
};

struct TracedColumn : Trace {
  std::string name;
};

struct TracedNode {
  std::vector<TracedColumn> columns;
  Trace rows;  ///< What decides which rows it has. If that is untraced, it may also have more columns.

  /// The one that is spelled so, or else one that differs only in letter case. Null if there is none.
  const TracedColumn* find(std::string_view name) const;
};

using ColumnLineage = std::unordered_map<const Node*, TracedNode>;

}  // namespace flowstone
