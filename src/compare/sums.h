#pragma once

#include <set>
#include <string>
#include <string_view>

#include "compare/view_inliner.h"
#include "context/session.h"

namespace flowstone::compare {

/// The columns of a query whose values were added up, and so have last digits that depend on the order of rows.
struct Sums {
  std::set<std::string> names;  ///< In lower case.
  std::set<std::string> plain;  ///< The columns that are known not to be sums.
  bool has_unnamed = false;     ///< Whether there are sums whose names only the database knows.

  bool has(std::string_view column) const;
};

/// Follows the columns through CTEs, subqueries, views, and the models of the project whose tables the query reads.
Sums find_sums(Session& session, ViewInliner& inliner, std::string_view query);
/// Finds the columns into which the query carries values that it reads from this table. It follows them through CTEs,
/// subqueries, views and models, as find_sums() does.
Sums find_carried(Session& session, ViewInliner& inliner, std::string_view query, const Relation& table);

}  // namespace flowstone::compare
