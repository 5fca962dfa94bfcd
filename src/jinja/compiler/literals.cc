#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/text.h"
#include "jinja/bigint.h"
#include "jinja/compiler/lexer.h"
#include "jinja/utf8.h"

namespace flowstone::jinja {
namespace {

constexpr std::string_view kEscapeLetters = "\\'\"abfnrtv";
constexpr std::string_view kEscapeMeanings = "\\'\"\a\b\f\n\r\t\v";
constexpr std::uint32_t kLastCodePoint = 0x10FFFF;

/// `text` follows a backslash. Returns how much of it the escape takes.
std::size_t append_escape(std::string& out, std::string_view text) {
  const char letter = text.front();
  if (const std::size_t known = kEscapeLetters.find(letter); known != std::string_view::npos) {
    out += kEscapeMeanings[known];
    return 1;
  }
  if (letter == '\n') return 1;
  std::uint32_t code = 0;
  if (letter >= '0' && letter <= '7') {
    const std::string_view digits = text.substr(0, 3);
    const char* end = std::from_chars(digits.begin(), digits.end(), code, 8).ptr;
    utf8::append(out, code);
    return end - digits.begin();
  }
  if (letter == 'x' || letter == 'u' || letter == 'U') {
    const std::size_t count = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
    const std::string_view digits = text.substr(1, count);
    const char* end = std::from_chars(digits.begin(), digits.end(), code, 16).ptr;
    if (digits.size() < count || end != digits.end() || code > kLastCodePoint) {
      throw compilation_error("The escape \\{} needs {} hex digits that name a character", letter, count)
          .hint("For a backslash itself, write two.");
    }
    utf8::append(out, code);
    return count + 1;
  }
  if (letter == 'N') {
    throw compilation_error("The escape \\N{{name}} is not supported")
        .hint("Use \\u and the character's number. For a backslash itself, write two.");
  }
  out += '\\';
  return 0;
}

void append_unescaped(std::string& out, std::string_view text) {
  for (std::size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\')) {
    out += text.substr(0, at);
    text.remove_prefix(at + 1);
    text.remove_prefix(append_escape(out, text));
  }
  out += text;
}

}  // namespace

int prefix_base(char letter) {
  const int small = letter | ' ';
  return small == 'x' ? 16 : small == 'o' ? 8 : small == 'b' ? 2 : 0;
}

void append_string_literal(std::string& out, std::string_view quoted) {
  const std::string_view text = quoted.substr(1, quoted.size() - 2);
  if (text.find('\r') == std::string_view::npos) {
    append_unescaped(out, text);
  } else {
    append_unescaped(out, normalize_newlines(text));
  }
}

Value number_literal(const Token& token) {
  std::string digits(token.text);
  std::erase(digits, '_');
  if (token.kind == TokenKind::kFloat) return std::strtod(digits.c_str(), nullptr);
  const int base = prefix_base(digits[1]);
  return base == 0 ? parse_integer(digits, 10) : parse_integer(std::string_view(digits).substr(2), base);
}

std::string normalize_newlines(std::string_view text) {
  std::string normal = replace_all(text, "\r\n", "\n");
  std::ranges::replace(normal, '\r', '\n');
  return normal;
}

}  // namespace flowstone::jinja
