#include "engine/clickhouse/statement.h"

#include <algorithm>

#include "sql/tokens.h"

namespace flowstone::clickhouse {
namespace {

using Kind = Statement::Kind;
using Tokens = std::vector<SqlToken>;

/// Whether the token at `at` is one of `words`, in which each word has a `|` on both sides.
bool is_among(const Tokens& tokens, std::size_t at, std::string_view words) {
  return at < tokens.size() && contains(words, "|" + lower(tokens[at].text) + "|");
}

/// The kind of a statement, from its tokens outside brackets.
Kind kind_of(const Tokens& tokens) {
  if (is_among(tokens, 0, "|with|")) {
    const auto inserts = [](const SqlToken& a, const SqlToken& b) { return a.is_word("insert") && b.is_word("into"); };
    return std::ranges::adjacent_find(tokens, inserts) == tokens.end() ? Kind::kRead : Kind::kInsert;
  }
  if (is_among(tokens, 0, "|(|select|from|show|desc|describe|exists|explain|check|kill|")) return Kind::kRead;
  if (is_among(tokens, 0, "|insert|")) return Kind::kInsert;
  if (is_among(tokens, 0, "|set|")) return Kind::kSet;
  if (is_among(tokens, 0, "|use|")) return Kind::kUse;
  if (is_among(tokens, 0, "|begin|start|") || is_among(tokens, is_among(tokens, 1, "|or|") ? 3 : 1, "|temporary|"))
    return Kind::kSessionObject;
  return is_among(tokens, 1, "|database|") ? Kind::kDatabaseChange : Kind::kOtherWrite;
}

/// `format` is no reserved word, so a column or a table may have that name.
bool is_format_clause(const Tokens& tokens, std::size_t at) {
  return at > 0 && at + 1 < tokens.size() && tokens[at].is_word("format") &&
         tokens[at + 1].kind == SqlToken::Kind::kWord &&
         !is_among(tokens, at - 1, "|select|distinct|from|join|into|table|as|by|,|.|") &&
         !is_among(tokens, at + 1, "|asc|desc|");
}

bool has_own_format(const Tokens& tokens) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (is_format_clause(tokens, at) && (at + 2 == tokens.size() || tokens[at + 2].is_word("settings"))) return true;
  }
  return false;
}

bool has_raw_data(const Tokens& tokens) {
  for (std::size_t at = 0; at < tokens.size() && !is_among(tokens, at, "|select|values|"); ++at) {
    if (is_format_clause(tokens, at)) return !tokens[at + 1].is_word("values");
  }
  return false;
}

Strings names_of(Kind kind, const Tokens& tokens) {
  if (kind == Kind::kUse) return {tokens.back().name()};
  Strings names;
  for (std::size_t at = 1; kind == Kind::kSet && at < tokens.size(); ++at) {
    if (tokens[at].is_symbol('=')) names.push_back(tokens[at - 1].name());
  }
  return names;
}

Strings values_of(Kind kind, const Tokens& tokens) {
  Strings values;
  for (std::size_t at = 1; kind == Kind::kSet && at < tokens.size(); ++at) {
    if (!tokens[at].is_symbol('=')) continue;
    std::size_t last = at;
    while (last + 1 < tokens.size() && !tokens[last + 1].is_symbol(',')) ++last;
    values.emplace_back(trim({tokens[at].text.data() + 1, tokens[last].end()}));
  }
  return values;
}

}  // namespace

std::vector<Statement> read_statements(std::string_view sql) {
  std::vector<Statement> statements;
  for (const std::string_view text : split_statements(sql, SqlSyntax::kBackslashes)) {
    Tokens tokens = tokenize_sql(text, SqlSyntax::kBackslashes);
    std::erase_if(tokens, [](const SqlToken& token) { return token.depth > 0; });
    const Kind kind = kind_of(tokens);
    if (kind == Kind::kInsert && has_raw_data(tokens)) {
      statements.push_back({sql.substr(text.data() - sql.data()), kind, false, {}, true});
      break;
    }
    const auto lists_rows = [](const SqlToken& token) { return token.is_word("values"); };
    statements.push_back({text, kind, has_own_format(tokens), names_of(kind, tokens),
                          kind == Kind::kInsert && std::ranges::any_of(tokens, lists_rows), values_of(kind, tokens)});
  }
  return statements;
}

}  // namespace flowstone::clickhouse
