#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// The few things done to SQL as text. They know of quotes, comments and brackets, and nothing of the grammar.
namespace flowstone {

enum class SqlSyntax : std::uint8_t {
  kStandard,
  kBackslashes,  ///< A backslash escapes in strings and quoted names, and `# ` starts a comment.
};

struct SqlToken {
  enum class Kind : std::uint8_t { kWord, kQuotedName, kString, kSymbol };

  Kind kind;
  std::string_view text;  ///< A view into the SQL.
  int depth;              ///< Of the brackets around it.

  bool is_word(std::string_view word) const { return kind == Kind::kWord && equal_ignoring_case(text, word); }
  bool is_symbol(char symbol) const { return kind == Kind::kSymbol && text[0] == symbol; }
  /// Of a word or a quoted name: the name that it spells.
  std::string name() const;
};

/// Leaves out space and comments. A quote or a comment that is never closed runs to the end.
std::vector<SqlToken> tokenize_sql(std::string_view sql, SqlSyntax syntax);

/// The query up to its last token that is no semicolon, so that it can stand inside another.
std::string_view without_terminator(std::string_view query, SqlSyntax syntax);

/// Splits at the commas outside brackets. Each part is trimmed of space and comments; empty ones are left out.
Strings split_list(std::string_view sql, SqlSyntax syntax);
/// Splits at semicolons. Each view runs from a statement's first token to its last; empty ones are left out.
std::vector<std::string_view> split_statements(std::string_view sql, SqlSyntax syntax);

/// Puts `ctes` (`a as (...), b as (...)`) in front of the query's own, if it has any.
std::string prepend_ctes(std::string_view query, std::string_view ctes, SqlSyntax syntax);

/// Whether a transaction is open after these statements, in the standard syntax, have run.
bool transaction_open_after(std::string_view statements, bool open_before);

}  // namespace flowstone
