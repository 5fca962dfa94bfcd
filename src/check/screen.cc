#include "check/screen.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "check/spelling.h"

namespace flowstone::check {
namespace {

using Tokens = std::vector<SqlToken>;

/// Whether it has a keyword of a step that looks at several rows together, or reads something twice.
bool may_combine_rows(const Tokens& tokens) {
  std::set<std::string> read;
  std::map<int, bool> in_from;  // By the depth of brackets.
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    const SqlToken& token = tokens[i];
    if (token.is_word("over") || token.is_word("distinct") || token.is_word("by") || token.is_word("pivot"))
      return true;
    if (token.is_word("select") || token.is_word("from") || token.is_word("where"))
      in_from[token.depth] = token.is_word("from");
    if (token.is_symbol('(')) in_from[token.depth + 1] = false;
    if (!token.is_word("from") && !token.is_word("join") && !(token.is_symbol(',') && in_from[token.depth])) continue;
    std::size_t last = i + 1;
    while (last + 2 < tokens.size() && tokens[last + 1].is_symbol('.')) last += 2;
    if (!tokens[last].is_symbol('(') && !read.insert(lower(tokens[last].name())).second) return true;
  }
  return false;
}

/// Whether its one mention of the table is `x > (select max(x) from <the table>)`, and no `or` lets other rows past.
bool has_plain_watermark(const Tokens& tokens, const Model& model) {
  std::string text;
  for (const SqlToken& token : tokens) {
    text.append(token.is_name() ? lower(token.name()) : std::string(token.text)).push_back(' ');
  }
  const std::string_view opening = " > ( select max ( ";
  const std::size_t at = text.find(opening);
  if (at == std::string::npos || contains(text, " or ") || contains(text, " union ")) return false;
  // The column, `)`, `from` and the parts of the table's name, up to the next `)`.
  const Strings after = split(std::string_view(text).substr(at + opening.size()), ' ');
  if (after.size() < 5 || after[1] != ")" || after[2] != "from") return false;
  const auto end = std::find(after.begin() + 2, after.end(), ")");
  const bool is_offset = end == after.end() || end + 1 == after.end() || is_one_of(end[1], {"-", "+", ":"});
  return !is_offset && end[-1] == model.table.back() && !contains(text, " as " + after[0] + " ") &&
         std::string_view(text).substr(0, at).ends_with(" " + after[0]);
}

}  // namespace

bool is_worth_parsing(std::string_view query, SqlSyntax syntax, const Model& model) {
  const Tokens tokens = tokenize_sql(query, syntax);
  if (may_combine_rows(tokens) || model.overwrites_partitions) return true;
  if (model.replaces) return false;
  const auto has_bound = [](const std::string& text) {
    return contains(text, ">") || contains(text, "<") || contains(lower(text), "between");
  };
  if (model.key.empty() || std::ranges::any_of(model.predicates, has_bound)) {
    const auto filters = [](const SqlToken& token) {
      return token.is_word("where") || token.is_word("prewhere") || token.is_word("join");
    };
    if (std::ranges::any_of(tokens, filters) && !has_plain_watermark(tokens, model)) return true;
  }
  // A key that rounds a time stands for a group of rows.
  const auto is_worked_out = [&](const std::string& name) {
    return std::ranges::adjacent_find(tokens, [&](const SqlToken& a, const SqlToken& b) {
             return a.is_word("as") && b.kind != SqlToken::Kind::kSymbol && lower(b.name()) == name;
           }) != tokens.end();
  };
  return model.deletes_by_key && std::ranges::all_of(model.key, is_worked_out) &&
         std::ranges::any_of(tokens, [](const SqlToken& token) { return may_round(lower(token.text)); });
}

}  // namespace flowstone::check
