#pragma once

#include <string>
#include <string_view>

#include "jinja/meter.h"
#include "jinja/utf8.h"

// Python's classes of characters and its changes of case.
namespace flowstone::jinja::unicode {

bool is_space(char32_t code);
bool is_line_break(char32_t code);
bool is_letter(char32_t code);
bool is_decimal(char32_t code);
bool is_digit(char32_t code);
bool is_numeric(char32_t code);
bool is_alphanumeric(char32_t code);
/// What `\w` matches.
bool is_word(char32_t code);
bool is_printable(char32_t code);
bool starts_identifier(char32_t code);
bool continues_identifier(char32_t code);
bool is_lower(char32_t code);
bool is_upper(char32_t code);
/// Whether the character is upper case, or a title-case digraph such as ǅ.
bool is_capital(char32_t code);
/// The value of a digit for which is_decimal() is true.
int decimal_value(char32_t code);

enum class Case { kLower, kUpper, kFolded, kSwapped, kTitle, kCapitalized };
std::string change_case(std::string_view text, Case to);
/// Python's `islower()` and `isupper()`.
bool is_lower_text(std::string_view text);
bool is_upper_text(std::string_view text);

/// Calls `visit(code, bytes)` for each character.
template <typename Visit>
void for_each(std::string_view text, Visit visit) {
  spend_work(text.size() * kWorkPerItem);
  while (!text.empty()) {
    const utf8::Character character = utf8::first(text);
    visit(character.code, text.substr(0, character.size));
    text.remove_prefix(character.size);
  }
}

/// The longest prefix of the text whose characters all satisfy `passes`.
template <typename Passes>
std::string_view take_while(std::string_view text, Passes passes) {
  std::size_t size = 0;
  while (size < text.size()) {
    const utf8::Character character = utf8::first(text.substr(size));
    if (!passes(character.code)) break;
    size += character.size;
  }
  spend_work(size * kWorkPerItem);
  return text.substr(0, size);
}

/// The last character of a text that is not empty.
utf8::Character last(std::string_view text);

/// The longest suffix of the text whose characters all satisfy `passes`.
template <typename Passes>
std::string_view take_last_while(std::string_view text, Passes passes) {
  std::size_t start = text.size();
  while (start > 0) {
    const utf8::Character character = last(text.substr(0, start));
    if (!passes(character.code)) break;
    start -= character.size;
  }
  return text.substr(start);
}

/// Whether the text is not empty, and all its characters satisfy `passes`.
template <typename Passes>
bool consists_of(std::string_view text, Passes passes) {
  return !text.empty() && take_while(text, passes).size() == text.size();
}

/// The first `count` characters, or all if there are fewer.
std::string_view take(std::string_view text, std::size_t count);

}  // namespace flowstone::jinja::unicode
