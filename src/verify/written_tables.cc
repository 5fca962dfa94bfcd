#include "verify/written_tables.h"

#include <algorithm>
#include <span>

namespace flowstone::verify {
namespace {

using Tokens = std::span<const SqlToken>;

/// Whether the actions of an `alter table` change rows, as opposed to indexes, comments or settings.
bool changes_rows(Tokens actions) {
  for (std::size_t i = 0; i + 1 < actions.size(); ++i) {
    const SqlToken& word = actions[i];
    const SqlToken& next = actions[i + 1];
    // An action may stand in brackets.
    if (word.depth > (i > 0 && actions[i - 1].is_symbol('(') ? 1 : 0)) continue;
    if ((word.is_word("update") && !next.is_symbol(',')) || word.is_word("using") ||
        (word.is_word("delete") && next.is_one_of("where in") &&
         std::ranges::none_of(actions.first(i), [](const SqlToken& t) { return t.is_word("ttl"); })) ||
        (word.is_one_of("clear drop") && next.is_word("column")) ||
        (word.is_one_of("drop detach attach replace") && next.is_one_of("partition part")) ||
        (word.is_word("to") && next.is_word("table")) || (word.is_word("rename") && next.is_word("to"))) {
      return true;
    }
  }
  return false;
}

/// Whether the statement that starts with this verb writes to the table that it names first.
bool writes(const SqlToken& verb, Tokens rest) {
  const auto has = [&](std::string_view words) {
    return std::ranges::any_of(rest, [&](const SqlToken& t) { return t.depth == 0 && t.is_one_of(words); });
  };
  if (verb.is_one_of("insert update delete merge truncate exchange")) return true;
  if (verb.is_word("copy")) return has("from");
  if (verb.is_word("optimize")) return has("deduplicate");
  if (verb.is_word("create")) return rest.size() > 2 && rest[1].is_word("replace") && rest[2].is_word("table");
  if (verb.is_one_of("replace rename drop")) return rest[0].is_word("table");
  return verb.is_word("alter") && rest[0].is_word("table") && changes_rows(rest);
}

Strings name_at(Tokens tokens) {
  while (tokens.size() > 1 && !tokens[1].is_symbol('.') &&
         tokens[0].is_one_of("or replace ignore into from table tables if exists")) {
    tokens = tokens.subspan(1);
  }
  Strings path = {lower(tokens[0].name())};
  for (std::size_t i = 1; i + 1 < tokens.size() && tokens[i].is_symbol('.'); i += 2)
    path.push_back(lower(tokens[i + 1].name()));
  return path;
}

}  // namespace

std::vector<Strings> tables_written(std::string_view sql, SqlSyntax syntax) {
  std::vector<Strings> tables;
  for (const std::string_view statement : split_statements(sql, syntax)) {
    const std::vector<SqlToken> all = tokenize_sql(statement, syntax);
    Tokens tokens = all;
    if (tokens[0].is_word("with")) {
      const auto is_verb = [](const SqlToken& t) { return t.depth == 0 && t.is_one_of("insert update delete merge"); };
      tokens = {std::ranges::find_if(tokens, is_verb), tokens.end()};
    }
    if (tokens.size() < 2 || !writes(tokens[0], tokens.subspan(1))) continue;
    tables.push_back(name_at(tokens.subspan(1)));
    // These name a second table that gets other rows.
    for (std::size_t i = 1; tokens[0].is_one_of("exchange rename alter") && i + 1 < tokens.size(); ++i) {
      if (tokens[i].is_word(tokens[0].is_word("exchange") ? "and" : "to"))
        tables.push_back(name_at(tokens.subspan(i + 1)));
    }
  }
  return tables;
}

}  // namespace flowstone::verify
