#include "compare/view_inliner.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace flowstone::compare {
namespace {

using Tokens = std::vector<SqlToken>;

/// A name that stands where a query reads a table.
struct Reference {
  Strings path;
  std::string_view text;
  std::string_view alias;  ///< The name's last part, as written, if it has no alias of its own; else "".
};

std::vector<Reference> references_in(const Tokens& tokens) {
  std::vector<Reference> found;
  std::set<int> froms;  // The depths of the `from` clauses that are open.
  std::set<std::string> ctes;
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i + 1].is_word("as") && (tokens[i + 2].is_symbol('(') || tokens[i + 2].is_one_of("materialized not")))
      ctes.insert(lower(tokens[i].name()));
  }
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const SqlToken& token = tokens[i];
    froms.erase(froms.upper_bound(token.depth), froms.end());
    if (token.is_one_of("select where group order having qualify window settings")) froms.erase(token.depth);
    if (token.is_word("from")) froms.insert(token.depth);
    const bool leads = token.is_one_of("from join") || (token.is_symbol(',') && froms.contains(token.depth));
    if (!leads || !tokens[i + 1].is_name()) continue;
    std::size_t last = i + 1;
    Strings path = {tokens[last].name()};
    for (; last + 2 < tokens.size() && tokens[last + 1].is_symbol('.'); last += 2)
      path.push_back(tokens[last + 2].name());
    const SqlToken* next = last + 1 < tokens.size() ? &tokens[last + 1] : nullptr;
    if ((next != nullptr && next->is_symbol('(')) || (path.size() == 1 && ctes.contains(lower(path[0])))) continue;
    found.push_back({std::move(path),
                     {tokens[i + 1].text.data(), tokens[last].end()},
                     next != nullptr && next->starts_alias() ? "" : tokens[last].text});
  }
  return found;
}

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
  const std::vector<Reference> references = references_in(tokenize_sql(query, syntax_));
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
