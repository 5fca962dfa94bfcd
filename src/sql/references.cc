#include "sql/references.h"

#include <set>
#include <string>

namespace flowstone::sql {

std::vector<Reference> references_in(const std::vector<SqlToken>& tokens) {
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
    if (token.is_word("from") && i > 0 && tokens[i - 1].is_word("distinct")) continue;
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

}  // namespace flowstone::sql
