#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"
#include "jinja/value.h"

namespace flowstone::jinja {

enum class TokenKind : std::uint8_t {
  kEnd,
  kText,
  kOutputBegin,
  kOutputEnd,
  kTagBegin,
  kTagEnd,
  kName,
  kString,
  kInteger,
  kFloat,
  kSymbol,
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::uint32_t offset = 0;
  std::string_view text;

  /// Whether the token is this name or symbol.
  [[gnu::always_inline]] bool is(std::string_view spelling) const {
    // When this is inlined, the spelling's size is a constant, and the comparison needs no call.
    return text.size() == spelling.size() && std::memcmp(text.data(), spelling.data(), spelling.size()) == 0 &&
           (kind == TokenKind::kSymbol || kind == TokenKind::kName);
  }
};

/// Splits a template into tokens, on demand. It handles comments, `raw` tags and whitespace control, so the parser
/// never sees them.
class Lexer {
 public:
  Lexer(const Source& source, std::size_t begin, std::size_t end);

  Token next();
  Error error(std::size_t offset, std::string cause) const;

 private:
  enum class State : std::uint8_t { kText, kDelimiter, kOutput, kTag };

  Token take(TokenKind kind, std::size_t size);
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  bool skip(std::string_view spelling);
  void skip_space();
  bool skip_tag_end(std::string_view delimiter, bool allows_plus);
  bool skip_raw_tag(std::string_view word);
  Token text_until(std::size_t begin, std::size_t delimiter) const;

  Token text();
  Token delimiter();
  Token raw_text(std::size_t opening);
  void skip_comment();
  Token code();
  Token string();
  Token number();
  Token symbol();
  std::size_t digits_end(std::size_t from, int base) const;

  const Source& source_;
  std::string_view text_;  ///< The text begins at the start of the source, so that its offsets are the source's.
  std::size_t at_;
  State state_ = State::kText;
  int open_brackets_ = 0;
};

/// 2, 8 or 16 for the letter after the 0 that starts a number; else 0.
int prefix_base(char letter);
// These functions throw an Error that has no place yet.
void append_string_literal(std::string& out, std::string_view quoted);
Value number_literal(const Token& token);
/// Replaces each CRLF and CR with LF.
std::string normalize_newlines(std::string_view text);

}  // namespace flowstone::jinja
