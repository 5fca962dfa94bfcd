#include "manifest/column_lineage.h"

#include <algorithm>

namespace flowstone {

Strings role_names(Roles roles) {
  Strings names;
  for (const auto& [role, name] :
       {std::pair(kFilters, "filter"), {kJoins, "join"}, {kGroups, "group"}, {kSorts, "sort"}}) {
    if ((roles & role) != 0) names.emplace_back(name);
  }
  return names;
}

bool Origin::operator<(const Origin& other) const {
  if (node == other.node) return column < other.column;
  return other.node != nullptr && (node == nullptr || node->unique_id < other.node->unique_id);
}

void Trace::add(const Trace& other) {
  for (const auto& [origin, roles] : other.origins) origins[origin] |= roles;
  if (untraced.empty()) untraced = other.untraced;
}

void Trace::add_as(const Trace& other, Role role) {
  for (const auto& [origin, roles] : other.origins)
    origins[origin] |= (roles & kReaches) != 0 ? (roles ^ kReaches) | role : roles;
  if (untraced.empty()) untraced = other.untraced;
}

const TracedColumn* TracedNode::find(std::string_view name) const {
  auto found = std::ranges::find(columns, name, &TracedColumn::name);
  if (found == columns.end())
    found = std::ranges::find_if(columns,
                                 [&](const TracedColumn& column) { return equal_ignoring_case(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

}  // namespace flowstone
