#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jinja/object.h"

// What the methods of strings and the filters of text share. All of it keeps within kMaxStringBytes and kMaxItems.
namespace flowstone::jinja {

using Pieces = std::vector<std::string_view>;

inline constexpr std::size_t kNoLimit = std::string_view::npos;

void append_checked(std::string& out, std::string_view text);
void append_repeated(std::string& out, std::string_view text, std::size_t times);
/// The offset of `part` at or after `from`, or npos, in linear time.
std::size_t find_text(std::string_view text, std::string_view part, std::size_t from = 0);

enum class Side { kLeft, kRight, kBoth };
/// Python's `strip`; `characters` is a string, or absent or None for white space.
std::string_view strip_text(std::string_view text, const Value& characters = {}, Side side = Side::kBoth);
/// Python's `split()` and `split(separator)`, with at most `limit` cuts.
Pieces split_words(std::string_view text, std::size_t limit = kNoLimit);
Pieces split_text(std::string_view text, std::string_view separator, std::size_t limit = kNoLimit);
Pieces split_lines(std::string_view text, bool keep_ends = false);
std::string join_pieces(const Pieces& pieces, std::string_view separator);
/// Python's `replace`; a negative count replaces all.
std::string replace_text(std::string_view text, std::string_view from, std::string_view to, std::int64_t count = -1);
/// Adds `fill` on the given side until there are `width` characters. kBoth centres as Python's `center` does.
std::string pad_text(std::string_view text, std::size_t width, Side side, std::string_view fill = " ");

/// Python's `chr()`.
std::string character_of(const Value& code);
/// Python's `ascii()`.
std::string ascii_repr(const Value& value);
/// The escape for a character, such as `\xe9`, `\u20ac` or `\U0001f600`.
std::string backslash_escape(char32_t code);
/// Python's `format.format(*positional, **mapping)`.
std::string format_fields(std::string_view format, std::span<const Value> positional, const Value& mapping);

struct WrapStyle {
  std::size_t width;
  bool break_long_words;
  bool break_on_hyphens;
};

/// The lines that Python's `textwrap` makes of one paragraph.
Pieces wrap_text(std::string_view text, const WrapStyle& style);
/// Python's `pprint.pformat`.
std::string pretty_print(const Value& value);

}  // namespace flowstone::jinja
