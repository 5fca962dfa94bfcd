#pragma once

#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "manifest/column_lineage.h"

// What feeds a column, and what it feeds.
namespace flowstone {

/// A node, and what follows its name in a text such as `orders.amount` or `raw.orders.amount`.
std::vector<Origin> named_columns(const Graph& graph, std::string_view text);

/// The nodes to trace, so that all paths through these are known. A view's rows flow into its target, against the
/// graph.
NodeSet nodes_around(const Graph& graph, const std::vector<Origin>& named, bool below);

/// The columns that the names mean. A name may have the wildcards of a selector.
std::vector<Origin> matching_columns(const ColumnLineage& lineage, const std::vector<Origin>& named);

/// One column's part in another.
struct Link {
  Origin from;
  Origin to;        ///< Its column is "" if `from` decides which rows the node has.
  Roles roles = 0;  ///< As in a Trace. None if `to` is untraced, and so may read any column of its parents.
};

/// The links above these columns, as far as `depth` nodes. Only `with_indirect` does it go on above a column whose
/// values do not reach them.
std::vector<Link> links_above(const ColumnLineage& lineage, const std::vector<Origin>& starts, std::size_t depth,
                              bool with_indirect);
/// The links below, with one to each exposure that reads a node on the way.
std::vector<Link> links_below(const Graph& graph, const ColumnLineage& lineage, const std::vector<Origin>& starts,
                              std::size_t depth);

}  // namespace flowstone
