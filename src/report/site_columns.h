#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "manifest/column_lineage.h"

namespace flowstone {

/// The columns of the site's pages, with their lineage, as site/project.js describes them.
class SiteColumns {
 public:
  /// `positions` has the nodes that have a page. The lineage passes through the others.
  SiteColumns(const ColumnLineage& lineage, const std::unordered_map<const Node*, std::size_t>& positions)
      : lineage_(lineage), positions_(positions) {}

  /// The columns that the database has (`found`), in its order; then those that only the query has; and then those
  /// that only the project describes.
  Value columns_of(const Node& node, const Value& found);
  /// What decides which rows the node has, or None.
  Value rows_of(const Node& node);

 private:
  Trace bridged(const Trace& trace);
  Value trace_value(const Trace& trace);

  const ColumnLineage& lineage_;
  const std::unordered_map<const Node*, std::size_t>& positions_;
  std::unordered_map<const Trace*, Trace> hidden_;  ///< What bridged() made of the traces of nodes that have no page.
};

/// A column's name without the quotes that a project may write around it.
std::string unquoted(std::string_view column);

}  // namespace flowstone
