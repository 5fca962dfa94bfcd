#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/comparer.h"

namespace flowstone::compare {

/// Writes the views that a query reads into it, as CTEs, so that what they do can be seen and varied.
class ViewInliner {
 public:
  using Rewrite = std::function<std::string(std::string_view query)>;

  ViewInliner(Executor& db, const Comparer& comparer, SqlSyntax syntax)
      : db_(db), comparer_(comparer), syntax_(syntax) {}

  /// The query as it is if it reads no view. `rewrite`, if given, is applied to the query of each view.
  std::string inline_views(std::string_view query, const Rewrite& rewrite = {});

 private:
  /// The query with a CTE's name for each view. Those CTEs are added to `ctes`, each after the ones that it reads.
  std::string replace_views(std::string_view query, const Rewrite& rewrite, std::vector<std::size_t>& seen,
                            Strings& ctes);

  Executor& db_;
  const Comparer& comparer_;
  SqlSyntax syntax_;
  Strings asked_;  ///< The names that have been looked up.
  std::vector<StoredView> views_;
};

}  // namespace flowstone::compare
