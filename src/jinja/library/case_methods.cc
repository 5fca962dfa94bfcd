// The methods of strings that change case or test the class of characters.

#include "jinja/library/tables.h"
#include "jinja/library/unicode.h"
#include "jinja/limits.h"

namespace flowstone::jinja {
namespace {

using unicode::Case;

template <Case To>
Value in_case(const Value& self, const Args& args) {
  args.expect_none("a change of case");
  const std::string text = unicode::change_case(self.as_string(), To);
  check_string_size(text.size());
  return text;
}

template <bool (*Passes)(std::string_view)>
Value text_is(const Value& self, const Args& args) {
  args.expect_none("a test of characters");
  return Passes(self.as_string());
}

template <bool (*Passes)(char32_t)>
bool all_are(std::string_view text) {
  return unicode::consists_of(text, Passes);
}

bool is_printable(std::string_view text) { return text.empty() || all_are<unicode::is_printable>(text); }

bool is_identifier(std::string_view text) {
  return all_are<unicode::continues_identifier>(text) && unicode::starts_identifier(utf8::first(text).code);
}

bool is_title(std::string_view text) {
  bool in_word = false;
  bool seen = false;
  const bool consistent = unicode::consists_of(text, [&](char32_t code) {
    const bool capital = unicode::is_capital(code);
    const bool small = unicode::is_lower(code);
    seen = seen || capital;
    return std::exchange(in_word, capital || small) ? !capital : !small;
  });
  return consistent && seen;
}

}  // namespace

Builtins case_methods() {
  static constexpr std::array kTable{
      builtin<in_case<Case::kLower>>("lower"),
      builtin<in_case<Case::kUpper>>("upper"),
      builtin<in_case<Case::kFolded>>("casefold"),
      builtin<in_case<Case::kSwapped>>("swapcase"),
      builtin<in_case<Case::kTitle>>("title"),
      builtin<in_case<Case::kCapitalized>>("capitalize"),
      builtin<text_is<all_are<unicode::is_alphanumeric>>>("isalnum"),
      builtin<text_is<all_are<unicode::is_letter>>>("isalpha"),
      builtin<text_is<all_are<unicode::is_decimal>>>("isdecimal"),
      builtin<text_is<all_are<unicode::is_digit>>>("isdigit"),
      builtin<text_is<all_are<unicode::is_numeric>>>("isnumeric"),
      builtin<text_is<all_are<unicode::is_space>>>("isspace"),
      builtin<text_is<utf8::is_ascii>>("isascii"),
      builtin<text_is<unicode::is_lower_text>>("islower"),
      builtin<text_is<unicode::is_upper_text>>("isupper"),
      builtin<text_is<is_identifier>>("isidentifier"),
      builtin<text_is<is_printable>>("isprintable"),
      builtin<text_is<is_title>>("istitle"),
  };
  return kTable;
}

}  // namespace flowstone::jinja
