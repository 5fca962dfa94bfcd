#include "jinja/compiler/lexer.h"

#include <utf8proc.h>

#include <algorithm>

#include "jinja/limits.h"
#include "jinja/utf8.h"

namespace flowstone::jinja {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

utf8proc_category_t category(char32_t code) { return utf8proc_category(static_cast<utf8proc_int32_t>(code)); }

bool is_space(char32_t code) {
  if (code < 0x80) return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ');
  return code == 0x85 || (category(code) >= UTF8PROC_CATEGORY_ZS && category(code) <= UTF8PROC_CATEGORY_ZP);
}

bool is_digit(char character, int base = 10) {
  if (character >= '0' && character <= '9') return character - '0' < base;
  return base == 16 && (character | ' ') >= 'a' && (character | ' ') <= 'f';
}

bool is_in_name(char32_t code) {
  if (code < 0x80) return code == '_' || (code >= '0' && code <= '9') || ((code | ' ') >= 'a' && (code | ' ') <= 'z');
  // The letters, marks and digits come first in the enumeration.
  return category(code) >= UTF8PROC_CATEGORY_LU && category(code) <= UTF8PROC_CATEGORY_NL;
}

template <bool (*Matches)(char32_t)>
[[gnu::always_inline]] inline std::size_t run_end(std::string_view text, std::size_t at) {
  while (at < text.size()) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const utf8::Character character = byte < 0x80 ? utf8::Character{byte, 1} : utf8::first(text.substr(at));
    if (!Matches(character.code)) break;
    at += character.size;
  }
  return at;
}

std::string_view without_final_space(std::string_view text) {
  while (!text.empty()) {
    std::size_t last = text.size() - 1;
    while (last > 0 && (static_cast<unsigned char>(text[last]) & 0xC0U) == 0x80U) --last;
    if (run_end<is_space>(text, last) != text.size()) break;
    text = text.substr(0, last);
  }
  return text;
}

}  // namespace

Lexer::Lexer(const Source& source, std::size_t begin, std::size_t end)
    : source_(source), text_(std::string_view(source.text).substr(0, end)), at_(std::min(begin, text_.size())) {
  if (text_.size() > kMaxStringBytes) {
    throw compilation_error("The template is longer than the limit of {} MB", kMaxStringBytes >> 20U).at({source.path});
  }
  for (const char line_end : {'\n', '\r'}) {
    if (text_.size() > at_ && text_.back() == line_end) text_.remove_suffix(1);
  }
}

Error Lexer::error(std::size_t offset, std::string cause) const {
  return Error(ErrorKind::kCompilation, std::move(cause)).at(source_.place_at(offset));
}

Token Lexer::next() {
  while (state_ == State::kText || state_ == State::kDelimiter) {
    if (at_ == text_.size()) return take(TokenKind::kEnd, 0);
    const Token token = state_ == State::kText ? text() : delimiter();
    if (!token.text.empty()) return token;
  }
  return code();
}

inline Token Lexer::take(TokenKind kind, std::size_t size) {
  const Token token{kind, static_cast<std::uint32_t>(at_), {text_.data() + at_, size}};
  at_ += size;
  return token;
}

bool Lexer::skip(std::string_view spelling) {
  if (!text_.substr(at_).starts_with(spelling)) return false;
  at_ += spelling.size();
  return true;
}

inline void Lexer::skip_space() { at_ = run_end<is_space>(text_, at_); }

inline bool Lexer::skip_tag_end(std::string_view delimiter, bool allows_plus) {
  const char sign = peek();
  const std::size_t signs = sign == '-' || (sign == '+' && allows_plus) ? 1 : 0;
  if (peek(signs) != delimiter[0] || peek(signs + 1) != delimiter[1]) return false;
  at_ += signs + delimiter.size();
  if (sign == '-') skip_space();
  return true;
}

/// From a `{%`, skips a whole tag that holds only this word, or else nothing.
bool Lexer::skip_raw_tag(std::string_view word) {
  const std::size_t start = at_;
  at_ += peek(2) == '-' || peek(2) == '+' ? 3 : 2;
  skip_space();
  if (skip(word)) {
    skip_space();
    if (skip_tag_end("%}", word == "endraw")) return true;
  }
  at_ = start;
  return false;
}

Token Lexer::text_until(std::size_t begin, std::size_t delimiter) const {
  const std::string_view text = text_.substr(begin, delimiter - begin);
  const bool strips = delimiter + 2 < text_.size() && text_[delimiter + 2] == '-';
  return {TokenKind::kText, static_cast<std::uint32_t>(begin), strips ? without_final_space(text) : text};
}

Token Lexer::text() {
  const std::size_t begin = at_;
  while ((at_ = std::min(text_.find('{', at_), text_.size())) < text_.size()) {
    if (peek(1) == '{' || peek(1) == '%' || peek(1) == '#') break;
    ++at_;
  }
  state_ = State::kDelimiter;
  return text_until(begin, at_);
}

Token Lexer::delimiter() {
  const std::size_t opening = at_;
  const char kind = peek(1);
  state_ = State::kText;
  if (kind == '#') {
    skip_comment();
    return {};
  }
  if (kind == '%' && skip_raw_tag("raw")) return raw_text(opening);
  state_ = kind == '%' ? State::kTag : State::kOutput;
  return take(kind == '%' ? TokenKind::kTagBegin : TokenKind::kOutputBegin, peek(2) == '-' || peek(2) == '+' ? 3 : 2);
}

Token Lexer::raw_text(std::size_t opening) {
  const std::size_t begin = at_;
  for (std::size_t tag = text_.find("{%", begin); tag != kNowhere; tag = text_.find("{%", tag + 2)) {
    at_ = tag;
    if (skip_raw_tag("endraw")) return text_until(begin, tag);
  }
  throw error(opening, "This 'raw' block is never closed").hint("End it with {% endraw %}.");
}

void Lexer::skip_comment() {
  const std::size_t begin = at_ + (peek(2) == '-' ? 3 : 2);
  const std::size_t end = text_.find("#}", begin);
  if (end == kNowhere) throw error(at_, "This comment is never closed").hint("End it with #}.");
  at_ = end + 2;
  if (end > begin && text_[end - 1] == '-') skip_space();
}

Token Lexer::code() {
  skip_space();
  if (at_ == text_.size()) return take(TokenKind::kEnd, 0);
  const auto offset = static_cast<std::uint32_t>(at_);
  const bool in_tag = state_ == State::kTag;
  const std::string_view closing = in_tag ? "%}" : "}}";
  if (open_brackets_ == 0 && skip_tag_end(closing, in_tag)) {
    state_ = State::kText;
    return {in_tag ? TokenKind::kTagEnd : TokenKind::kOutputEnd, offset, closing};
  }
  if (is_digit(peek())) return number();
  if (peek() == '\'' || peek() == '"') return string();
  const std::size_t name_end = run_end<is_in_name>(text_, at_);
  return name_end > at_ ? take(TokenKind::kName, name_end - at_) : symbol();
}

Token Lexer::string() {
  for (std::size_t end = at_ + 1; end < text_.size(); end += text_[end] == '\\' ? 2 : 1) {
    if (text_[end] == text_[at_]) return take(TokenKind::kString, end + 1 - at_);
  }
  throw error(at_, "This string is never closed").hint(fmt::format("End it with {}.", text_[at_]));
}

/// Single underscores may come between digits, so `from` must follow a digit or a prefix, or be at a digit.
std::size_t Lexer::digits_end(std::size_t from, int base) const {
  while (true) {
    const std::size_t digit = from + (peek(from) == '_' ? 1 : 0);
    if (!is_digit(peek(digit), base)) return from;
    from = digit + 1;
  }
}

Token Lexer::number() {
  const std::size_t whole = digits_end(0, 10);
  // After a dot, as in `rows.0.1`, digits are an index.
  if (text_[at_ - 1] != '.') {
    std::size_t end = peek(whole) == '.' && is_digit(peek(whole + 1)) ? digits_end(whole + 1, 10) : whole;
    const std::size_t exponent = end + (peek(end + 1) == '+' || peek(end + 1) == '-' ? 2 : 1);
    if ((peek(end) | ' ') == 'e' && is_digit(peek(exponent))) end = digits_end(exponent, 10);
    if (end > whole) return take(TokenKind::kFloat, end);
  }
  if (peek() != '0') return take(TokenKind::kInteger, whole);
  const std::size_t prefixed = digits_end(2, prefix_base(peek(1)));
  return take(TokenKind::kInteger, prefixed > 2 ? prefixed : digits_end(0, 1));
}

Token Lexer::symbol() {
  const char first = peek();
  switch (first) {
    case '(':
    case '[':
    case '{':
      ++open_brackets_;
      return take(TokenKind::kSymbol, 1);
    case ')':
    case ']':
    case '}':
      open_brackets_ = std::max(open_brackets_ - 1, 0);
      return take(TokenKind::kSymbol, 1);
    case '*':
    case '/':
      return take(TokenKind::kSymbol, peek(1) == first ? 2 : 1);
    case '<':
    case '>':
    case '=':
    case '!':
      return take(TokenKind::kSymbol, peek(1) == '=' ? 2 : 1);
    default:
      // The parser refuses an unknown symbol, because it can say what it expected instead.
      return take(TokenKind::kSymbol, utf8::first(text_.substr(at_)).size);
  }
}

}  // namespace flowstone::jinja
