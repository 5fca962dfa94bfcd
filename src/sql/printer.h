#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sql/tree.h"

namespace flowstone::sql {

/// Puts a node of any tree in the place of a node of the same type, with its alias and its extras. To get the new node,
/// have the engine parse a query that holds it. The trees must outlive the edit.
class Edit {
 public:
  template <typename Node>
  Edit(const Node& old_node, const Tree& from, const Node& new_node) : Edit(old_node.source, from, new_node.source) {}

 private:
  Edit(const Source& old_node, const Tree& from, const Source& new_node);
  friend std::string serialize(const Tree& tree, std::vector<Edit> edits);

  std::size_t offset_;
  std::size_t size_;
  std::string_view text_;
};

/// The engine's tree with these edits, which Inspector::print() turns into SQL. No edit may lie within another. Throws
/// if the tree does not hold the whole query.
std::string serialize(const Tree& tree, std::vector<Edit> edits = {});

}  // namespace flowstone::sql
