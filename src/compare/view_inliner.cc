#include "compare/view_inliner.h"

#include <fmt/core.h>

#include <algorithm>

#include "sql/references.h"

namespace flowstone::compare {
namespace {

using sql::Reference;

bool is_named(const StoredView& view, const Strings& path) {
  return path.size() <= view.path.size() && (path.size() > 1 || view.is_nearby) &&
         std::equal(path.rbegin(), path.rend(), view.path.rbegin(), equal_ignoring_case);
}

}  // namespace

std::string ViewInliner::inline_views(std::string_view query, const Rewrite& rewrite) {
  std::vector<std::size_t> seen;
  Strings ctes;
  const std::string body = replace_views(query, rewrite, seen, ctes);
  return ctes.empty() ? body : prepend_ctes(body, join(ctes, ",\n"), syntax_);
}

std::string ViewInliner::replace_views(std::string_view query, const Rewrite& rewrite, std::vector<std::size_t>& seen,
                                       Strings& ctes) {
  const std::vector<Reference> references = sql::references_in(tokenize_sql(query, syntax_));
  const std::size_t known = asked_.size();
  for (const Reference& reference : references) add_missing(asked_, {reference.path.back()});
  if (asked_.size() > known) {
    for (StoredView& view : comparer_.views(db_, {asked_.begin() + static_cast<std::ptrdiff_t>(known), asked_.end()}))
      views_.push_back(std::move(view));
  }
  Splice result(query);
  for (const Reference& reference : references) {
    const auto found = std::ranges::find_if(views_, [&](const StoredView& v) { return is_named(v, reference.path); });
    if (found == views_.end()) continue;
    const auto index = static_cast<std::size_t>(found - views_.begin());
    const std::string name = fmt::format("_flowstone_view_{}", index);
    if (std::ranges::count(seen, index) == 0) {
      seen.push_back(index);
      // A copy, since the views below it are added to the list.
      const StoredView view = *found;
      const std::string body = replace_views(rewrite ? rewrite(view.query) : view.query, rewrite, seen, ctes);
      ctes.push_back(fmt::format("{}{} as (\n{}\n)", name, view.column_names, body));
    }
    result.replace(reference.text, reference.alias.empty() ? name : concat({name, " as ", reference.alias}));
  }
  return result.text();
}

}  // namespace flowstone::compare
