#include "jinja/library/strings.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "jinja/library/arguments.h"
#include "jinja/library/unicode.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

template <typename Strips>
std::string_view strip_while(std::string_view text, Side side, Strips strips) {
  if (side != Side::kRight) text.remove_prefix(unicode::take_while(text, strips).size());
  if (side != Side::kLeft) text.remove_suffix(unicode::take_last_while(text, strips).size());
  return text;
}

void add_piece(Pieces& pieces, std::string_view piece) {
  check_item_count(pieces.size() + 1);
  pieces.push_back(piece);
}

}  // namespace

void append_checked(std::string& out, std::string_view text) {
  check_string_size(out.size() + text.size());
  out += text;
}

void append_repeated(std::string& out, std::string_view text, std::size_t times) {
  const std::size_t added = saturating_product(text.size(), times);
  check_string_size(added);
  check_string_size(out.size() + added);
  if (text.size() == 1) {
    out.append(times, text[0]);
    return;
  }
  for (std::size_t done = 0; done < added; done += text.size()) out += text;
}

std::size_t find_text(std::string_view text, std::string_view part, std::size_t from) {
  std::size_t at = std::string_view::npos;
  if (part.size() < 2 || from >= text.size()) {
    at = text.find(part, from);
  } else if (const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size())) {
    at = static_cast<const char*>(found) - text.data();
  }
  spend_work(std::min(at, text.size()) - std::min(from, text.size()));
  return at;
}

std::string_view strip_text(std::string_view text, const Value& characters, Side side) {
  if (!is_given(characters)) return strip_while(text, side, unicode::is_space);
  std::u32string codes;
  unicode::for_each(expect_string(characters, "the characters to strip"),
                    [&codes](char32_t code, std::string_view /*bytes*/) { codes += code; });
  std::ranges::sort(codes);
  return strip_while(text, side, [&codes](char32_t code) { return std::ranges::binary_search(codes, code); });
}

Pieces split_words(std::string_view text, std::size_t limit) {
  Pieces words;
  while (!(text = strip_while(text, Side::kLeft, unicode::is_space)).empty()) {
    add_piece(words, words.size() == limit ? text : unicode::take_while(text, [](char32_t code) {
                return !unicode::is_space(code);
              }));
    text.remove_prefix(words.back().size());
  }
  return words;
}

Pieces split_text(std::string_view text, std::string_view separator, std::size_t limit) {
  Pieces pieces;
  for (std::size_t at = 0; pieces.size() < limit && (at = find_text(text, separator)) != std::string_view::npos;) {
    add_piece(pieces, text.substr(0, at));
    text.remove_prefix(at + separator.size());
  }
  add_piece(pieces, text);
  return pieces;
}

Pieces split_lines(std::string_view text, bool keep_ends) {
  Pieces lines;
  while (!text.empty()) {
    const std::size_t size = unicode::take_while(text, [](char32_t c) { return !unicode::is_line_break(c); }).size();
    const std::string_view rest = text.substr(size);
    const std::size_t end = size + (rest.empty() ? 0 : rest.starts_with("\r\n") ? 2 : utf8::first(rest).size);
    add_piece(lines, text.substr(0, keep_ends ? end : size));
    text.remove_prefix(end);
  }
  return lines;
}

std::string join_pieces(const Pieces& pieces, std::string_view separator) {
  std::string out;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (i > 0) append_checked(out, separator);
    append_checked(out, pieces[i]);
  }
  return out;
}

std::string replace_text(std::string_view text, std::string_view from, std::string_view to, std::int64_t count) {
  std::string out;
  out.reserve(text.size());
  for (std::size_t left = count < 0 ? kNoLimit : count, at = 0; left > 0; --left) {
    if ((at = find_text(text, from)) == std::string_view::npos) break;
    out += text.substr(0, at);
    append_checked(out, to);
    text.remove_prefix(at + from.size());
    if (!from.empty()) continue;
    if (text.empty()) break;
    const std::size_t size = utf8::first(text).size;
    out += text.substr(0, size);
    text.remove_prefix(size);
  }
  append_checked(out, text);
  return out;
}

std::string pad_text(std::string_view text, std::size_t width, Side side, std::string_view fill) {
  const std::size_t missing = width == 0 ? 0 : width - std::min(width, utf8::count(text));
  const std::size_t before = side == Side::kLeft ? missing : side == Side::kRight ? 0 : (missing + width % 2) / 2;
  std::string out;
  append_repeated(out, fill, before);
  out += text;
  append_repeated(out, fill, missing - before);
  return out;
}

std::string character_of(const Value& code) {
  const std::int64_t number = expect_int(code, "the code of a character");
  if (number < 0 || number > 0x10FFFF) throw compilation_error("{} is not the code of a character", number);
  std::string out;
  utf8::append(out, static_cast<char32_t>(number));
  return out;
}

std::string backslash_escape(char32_t code) {
  const auto number = static_cast<std::uint32_t>(code);
  if (code < 0x100) return fmt::format("\\x{:02x}", number);
  return code < 0x10000 ? fmt::format("\\u{:04x}", number) : fmt::format("\\U{:08x}", number);
}

std::string ascii_repr(const Value& value) {
  std::string out;
  unicode::for_each(repr(value), [&out](char32_t code, std::string_view bytes) {
    append_checked(out, code < 0x80 ? std::string(bytes) : backslash_escape(code));
  });
  return out;
}

}  // namespace flowstone::jinja
