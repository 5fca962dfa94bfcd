#include "engine/unique_key.h"

#include <algorithm>
#include <cctype>

#include "sql/tokens.h"

namespace flowstone {
namespace {

using Tokens = std::vector<SqlToken>;

bool is_name(const SqlToken& token) {
  return token.kind == SqlToken::Kind::kQuotedName ||
         (token.kind == SqlToken::Kind::kWord && std::isdigit(static_cast<unsigned char>(token.text[0])) == 0);
}

/// `(a, b)` is the key `a, b`. Compared as one value, the row would not match on NULL in every engine.
std::string_view without_parentheses(std::string_view text, SqlSyntax syntax) {
  const Tokens tokens = tokenize_sql(text, syntax);
  const bool wrapped = tokens.size() > 2 && tokens.front().is_symbol('(') && tokens.back().is_symbol(')') &&
                       std::ranges::count(tokens, 0, &SqlToken::depth) == 2 && !tokens[1].is_word("select");
  return wrapped ? std::string_view(tokens.front().text.data() + 1, tokens.back().text.data()) : text;
}

KeyPart column_part(const Column& column, const Dialect& dialect) {
  return {dialect.quote(column.name), column.name, {column.name}};
}

KeyPart parse_part(const std::string& text, const Columns& columns, const Dialect& dialect) {
  if (const Column* column = dialect.find_column(columns, text)) return column_part(*column, dialect);
  const Tokens tokens = tokenize_sql(text, dialect.traits().syntax);
  if (tokens.size() == 1 && is_name(tokens[0])) {
    const Column* column = dialect.find_column(columns, tokens[0].name());
    return column != nullptr ? column_part(*column, dialect) : KeyPart{text, tokens[0].name(), {}};
  }
  KeyPart part{"(" + text + ")", "", {}};
  for (const Column& column : columns) {
    const auto names_it = [&](const SqlToken& token) {
      return is_name(token) && equal_ignoring_case(token.name(), column.name);
    };
    if (std::ranges::any_of(tokens, names_it)) part.reads.push_back(column.name);
  }
  return part;
}

}  // namespace

Key parse_key(const jinja::Value& config, const Columns& columns, const Dialect& dialect) {
  return parse_key(text_list(config, "unique_key"), columns, dialect);
}

Key parse_key(const Strings& entries, const Columns& columns, const Dialect& dialect) {
  const SqlSyntax syntax = dialect.traits().syntax;
  Key key;
  for (const std::string& entry : entries) {
    const bool one_name = dialect.find_column(columns, entry) != nullptr;
    for (const std::string& text : one_name ? Strings{entry} : split_list(without_parentheses(entry, syntax), syntax)) {
      key.push_back(parse_part(text, columns, dialect));
    }
  }
  return key;
}

std::string key_sql(const Key& key) {
  Strings parts;
  for (const KeyPart& part : key) parts.push_back(part.sql);
  return join(parts, ", ");
}

}  // namespace flowstone
