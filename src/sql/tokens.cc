#include "sql/tokens.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

namespace flowstone {
namespace {

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

// Each of these gives the length of what the text starts with.

std::size_t comment_length(std::string_view text, bool backslashes) {
  if (text.starts_with("--") || (backslashes && (text.starts_with("# ") || text.starts_with("#!"))))
    return std::min(text.find_first_of("\r\n"), text.size());
  if (!text.starts_with("/*")) return 0;
  std::size_t at = 2;
  for (int depth = 1; depth > 0 && at < text.size();) {
    const std::string_view pair = text.substr(at, 2);
    const int change = static_cast<int>(pair == "/*") - static_cast<int>(pair == "*/");
    depth += change;
    at += change != 0 ? 2 : 1;
  }
  return at;
}

std::size_t quoted_length(std::string_view text, bool backslash_escapes) {
  const char quote = text[0];
  for (std::size_t at = 1; at < text.size(); ++at) {
    const bool doubled = text[at] == quote && at + 1 < text.size() && text[at + 1] == quote;
    if (doubled || (backslash_escapes && text[at] == '\\')) {
      ++at;
    } else if (text[at] == quote) {
      return at + 1;
    }
  }
  return text.size();
}

std::size_t word_length(std::string_view text) {
  const auto in_word = [](char c) { return is_word_character(c) || c == '$'; };
  return std::ranges::find_if_not(text, in_word) - text.begin();
}

/// `$tag$...$tag$`, or 0 if the dollar starts something else, such as `$1`.
std::size_t dollar_string_length(std::string_view text) {
  const std::size_t tag_end = std::find_if_not(text.begin() + 1, text.end(), is_word_character) - text.begin();
  if (tag_end == text.size() || text[tag_end] != '$' || std::isdigit(static_cast<unsigned char>(text[1])) != 0)
    return 0;
  const std::string_view tag = text.substr(0, tag_end + 1);
  const std::size_t close = text.find(tag, tag.size());
  return close == std::string_view::npos ? text.size() : close + tag.size();
}

std::pair<SqlToken::Kind, std::size_t> next_token(std::string_view text, bool backslashes) {
  using Kind = SqlToken::Kind;
  if (text[0] == '\'') return {Kind::kString, quoted_length(text, backslashes)};
  if (text[0] == '"' || text[0] == '`') return {Kind::kQuotedName, quoted_length(text, backslashes)};
  if (text.starts_with("e'") || text.starts_with("E'")) return {Kind::kString, 1 + quoted_length(text.substr(1), true)};
  if (is_word_character(text[0])) return {Kind::kWord, word_length(text)};
  if (const std::size_t length = text[0] == '$' ? dollar_string_length(text) : 0) return {Kind::kString, length};
  return {Kind::kSymbol, 1};
}

std::size_t end_of(const SqlToken& token, std::string_view sql) {
  return static_cast<std::size_t>(token.text.data() - sql.data()) + token.text.size();
}

std::vector<std::string_view> split_at(std::string_view sql, SqlSyntax syntax, bool (*separates)(const SqlToken&)) {
  std::vector<std::string_view> parts;
  bool open = false;
  for (const SqlToken& token : tokenize_sql(sql, syntax)) {
    const bool continues = std::exchange(open, !separates(token));
    if (open && continues) parts.back() = {parts.back().data(), token.end()};
    if (open && !continues) parts.push_back(token.text);
  }
  return parts;
}

}  // namespace

bool sql::has_word(std::string_view list, std::string_view word) {
  for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

bool SqlToken::is_one_of(std::string_view words) const {
  return kind == Kind::kWord && sql::has_word(words, lower(text));
}

bool SqlToken::starts_alias() const {
  constexpr std::string_view kClauses =
      "where prewhere group having order limit offset fetch window qualify union intersect except join inner left "
      "right full cross natural positional asof anti semi any all global array paste on using final sample "
      "tablesample settings format with pivot unpivot select";
  return is_name() && !is_one_of(kClauses);
}

void Splice::replace(std::string_view part, std::string_view with) {
  done_.append(rest_.data(), part.data()).append(with);
  rest_.remove_prefix(part.data() + part.size() - rest_.data());
}

std::string SqlToken::name() const {
  if (kind != Kind::kQuotedName || text.size() < 2) return std::string(text);
  return replace_all(text.substr(1, text.size() - 2), std::string(2, text[0]), text.substr(0, 1));
}

std::vector<SqlToken> tokenize_sql(std::string_view sql, SqlSyntax syntax) {
  const bool backslashes = syntax == SqlSyntax::kBackslashes;
  std::vector<SqlToken> tokens;
  int depth = 0;
  while (!sql.empty()) {
    std::size_t length = std::isspace(static_cast<unsigned char>(sql[0])) != 0 ? 1 : comment_length(sql, backslashes);
    if (length == 0) {
      const auto token = next_token(sql, backslashes);
      length = token.second;
      if (contains(")]}", sql.substr(0, 1))) --depth;
      tokens.push_back({token.first, sql.substr(0, length), depth});
      if (contains("([{", sql.substr(0, 1))) ++depth;
    }
    sql.remove_prefix(length);
  }
  return tokens;
}

std::string_view without_terminator(std::string_view query, SqlSyntax syntax) {
  std::vector<SqlToken> tokens = tokenize_sql(query, syntax);
  while (!tokens.empty() && tokens.back().is_symbol(';')) tokens.pop_back();
  return query.substr(0, tokens.empty() ? 0 : end_of(tokens.back(), query));
}

Strings split_list(std::string_view sql, SqlSyntax syntax) {
  const auto parts =
      split_at(sql, syntax, [](const SqlToken& token) { return token.depth == 0 && token.is_symbol(','); });
  return {parts.begin(), parts.end()};
}

std::vector<std::string_view> split_statements(std::string_view sql, SqlSyntax syntax) {
  return split_at(sql, syntax, [](const SqlToken& token) { return token.is_symbol(';'); });
}

std::string prepend_ctes(std::string_view query, std::string_view ctes, SqlSyntax syntax) {
  if (ctes.empty()) return std::string(query);
  const std::vector<SqlToken> tokens = tokenize_sql(query, syntax);
  if (tokens.empty()) return std::string(query);
  if (!tokens[0].is_word("with")) {
    const std::size_t at = query.find_first_not_of(" \t\r\n");
    return fmt::format("{}with {} {}", query.substr(0, at), ctes, query.substr(at));
  }
  const bool recursive = tokens.size() > 2 && tokens[1].is_word("recursive") && !tokens[2].is_word("as");
  const std::size_t at = end_of(tokens[recursive ? 1 : 0], query);
  return fmt::format("{} {},{}", query.substr(0, at), ctes, query.substr(at));
}

bool transaction_open_after(std::string_view statements, bool open_before) {
  bool open = open_before;
  bool first = true;
  for (const SqlToken& token : tokenize_sql(statements, SqlSyntax::kStandard)) {
    if (first && (token.is_word("begin") || token.is_word("start"))) open = true;
    if (first &&
        (token.is_word("commit") || token.is_word("end") || token.is_word("rollback") || token.is_word("abort"))) {
      open = false;
    }
    first = token.is_symbol(';');
  }
  return open;
}

}  // namespace flowstone
