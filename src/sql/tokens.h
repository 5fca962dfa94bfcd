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
  int depth;              ///< How many brackets are around the token.

  bool is_word(std::string_view word) const { return kind == Kind::kWord && equal_ignoring_case(text, word); }
  bool is_symbol(char symbol) const { return kind == Kind::kSymbol && text[0] == symbol; }
  /// `words` are in lower case, with spaces between.
  bool is_one_of(std::string_view words) const;
  /// Whether it is a word or a quoted name. A number is a word too.
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  /// The name that a word or a quoted name spells.
  std::string name() const;
  /// Whether this token, which follows a table's name, is or starts the table's alias.
  bool starts_alias() const;
  const char* end() const { return text.data() + text.size(); }
};

/// Copies a text while parts of it are replaced, from left to right. The text must outlive it.
class Splice {
 public:
  explicit Splice(std::string_view text) : rest_(text) {}

  /// `part` is a view into the text, which starts no earlier than the last part ended.
  void replace(std::string_view part, std::string_view with);
  std::string text() const { return concat({done_, rest_}); }

 private:
  std::string done_;
  std::string_view rest_;
};

namespace sql {
/// Whether a list of words with spaces between has this one.
bool has_word(std::string_view list, std::string_view word);
}  // namespace sql

/// Leaves out space and comments. A quote or a comment that is never closed runs to the end.
std::vector<SqlToken> tokenize_sql(std::string_view sql, SqlSyntax syntax);

/// The query up to its last token that is no semicolon, so that it can stand inside another.
std::string_view without_terminator(std::string_view query, SqlSyntax syntax);

/// The query as it can follow `from`, even if it ends in a comment.
inline std::string in_brackets(std::string_view query) { return concat({"(\n", query, "\n)"}); }

/// Splits at the commas outside brackets. Each part is trimmed of space and comments; empty ones are left out.
Strings split_list(std::string_view sql, SqlSyntax syntax);
/// Splits at semicolons. Each view runs from a statement's first token to its last; empty ones are left out.
std::vector<std::string_view> split_statements(std::string_view sql, SqlSyntax syntax);

/// Puts `ctes` (`a as (...), b as (...)`) in front of the query's own, if it has any.
std::string prepend_ctes(std::string_view query, std::string_view ctes, SqlSyntax syntax);

/// Whether a transaction is open after these statements, in the standard syntax, have run.
bool transaction_open_after(std::string_view statements, bool open_before);

}  // namespace flowstone
