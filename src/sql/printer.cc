#include "sql/printer.h"

#include <algorithm>

#include "base/error.h"

namespace flowstone::sql {
namespace {

std::string_view whole_text(const Tree& tree) {
  if (!tree.loss.empty()) throw compilation_error("The query cannot be printed, since {}.", tree.loss);
  return tree.serialized;
}

}  // namespace

Edit::Edit(const Source& old_node, const Tree& from, const Source& new_node)
    : offset_(old_node.offset), size_(old_node.size), text_(whole_text(from).substr(new_node.offset, new_node.size)) {
  if (size_ == 0 || text_.empty())
    throw compilation_error("A part of the query cannot be replaced, since the database's tree has no node for it.");
}

std::string serialize(const Tree& tree, std::vector<Edit> edits) {
  const std::string_view text = whole_text(tree);
  std::ranges::sort(edits, {}, &Edit::offset_);
  std::string out;
  std::size_t copied = 0;
  for (const Edit& edit : edits) {
    if (edit.offset_ < copied) throw internal_error("One edit of a query lies within another.");
    out.append(text.substr(copied, edit.offset_ - copied)).append(edit.text_);
    copied = edit.offset_ + edit.size_;
  }
  return out.append(text.substr(copied));
}

}  // namespace flowstone::sql
