#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Strings by code point. A byte that is no part of valid UTF-8 counts as one character, U+FFFD.
namespace flowstone::jinja::utf8 {

inline constexpr char32_t kReplacement = 0xFFFD;

struct Character {
  char32_t code;
  std::size_t size;
};

/// The first character of a text that is not empty.
Character first(std::string_view text);
void append(std::string& out, char32_t code);
bool is_ascii(std::string_view text);
std::size_t count(std::string_view text);

}  // namespace flowstone::jinja::utf8
