// The methods of strings that look for one text in another.

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "jinja/library/arguments.h"
#include "jinja/library/strings.h"
#include "jinja/library/tables.h"
#include "jinja/library/unicode.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;
/// `rfind` may compare the whole part at each offset, so a longer part is searched for in the reversed text.
constexpr std::size_t kShortPart = 16;

std::string mirror_of(std::string_view bytes) { return {bytes.rbegin(), bytes.rend()}; }

/// `text[start:end]`, or nothing if the start lies past the end, where not even "" is found.
std::optional<std::string_view> window(std::string_view text, const Value& start, const Value& end) {
  if (!is_given(start) && !is_given(end)) return text;
  const std::size_t size = utf8::count(text);
  const std::size_t from = bound_or(start, 0, size);
  const std::size_t to = std::min(bound_or(end, size, size), size);
  if (from > to) return std::nullopt;
  return unicode::take(text.substr(unicode::take(text, from).size()), to - from);
}

template <Side From>
std::size_t offset_of(std::string_view text, std::string_view part) {
  if (From == Side::kLeft) return find_text(text, part);
  if (part.size() <= kShortPart) return text.rfind(part);
  const std::size_t from_end = find_text(mirror_of(text), mirror_of(part));
  return from_end == kNotFound ? kNotFound : text.size() - from_end - part.size();
}

template <Side From>
Value find(const Value& self, const Args& args) {
  const auto [sub, start, end] = args.bind(From == Side::kLeft ? "find" : "rfind", {"sub", "start", "end"}, 1);
  const std::string_view part = expect_string(sub, "the text to find");
  const std::string_view text = self.as_string();
  const auto within = window(text, start, end);
  const std::size_t at = within ? offset_of<From>(*within, part) : kNotFound;
  if (at == kNotFound) return -1;
  return utf8::count(text.substr(0, within->data() - text.data() + at));
}

template <Side From>
Value index(const Value& self, const Args& args) {
  Value position = find<From>(self, args);
  if (position.as_int() < 0) throw compilation_error("substring not found");
  return position;
}

Value count(const Value& self, const Args& args) {
  const auto [sub, start, end] = args.bind("count", {"sub", "start", "end"}, 1);
  const std::string_view part = expect_string(sub, "the text to count");
  const auto within = window(self.as_string(), start, end);
  if (!within) return 0;
  if (part.empty()) return utf8::count(*within) + 1;
  std::size_t found = 0;
  for (std::size_t at = 0; (at = find_text(*within, part, at)) != kNotFound; at += part.size()) ++found;
  return found;
}

template <Side At>
bool has_affix(std::string_view text, std::string_view affix) {
  return At == Side::kLeft ? text.starts_with(affix) : text.ends_with(affix);
}

template <Side At>
Value matches_affix(const Value& self, const Args& args) {
  const auto [affix, start, end] =
      args.bind(At == Side::kLeft ? "startswith" : "endswith", {"affix", "start", "end"}, 1);
  const auto within = window(self.as_string(), start, end);
  const auto matches = [&within](const Value& candidate) {
    const std::string_view text = expect_string(candidate, "a prefix or suffix (or a tuple of them)");
    return within && has_affix<At>(*within, text);
  };
  return affix.is_tuple() ? std::ranges::any_of(affix.as_list(), matches) : matches(affix);
}

template <Side At>
Value remove_affix(const Value& self, const Args& args) {
  const auto [given] = args.bind(At == Side::kLeft ? "removeprefix" : "removesuffix", {"affix"});
  const std::string_view affix = expect_string(given, "a prefix or suffix");
  const std::string_view text = self.as_string();
  if (!has_affix<At>(text, affix)) return self;
  return text.substr(At == Side::kLeft ? affix.size() : 0, text.size() - affix.size());
}

std::string_view expect_separator(const Value& value) {
  const std::string_view separator = expect_string(value, "the separator");
  if (separator.empty()) throw compilation_error("empty separator");
  return separator;
}

template <Side From>
Value partition(const Value& self, const Args& args) {
  const auto [sep] = args.bind(From == Side::kLeft ? "partition" : "rpartition", {"sep"});
  const std::string_view separator = expect_separator(sep);
  const std::string_view text = self.as_string();
  const std::size_t at = offset_of<From>(text, separator);
  if (at == kNotFound) return From == Side::kLeft ? Value::tuple({self, "", ""}) : Value::tuple({"", "", self});
  return Value::tuple({text.substr(0, at), separator, text.substr(at + separator.size())});
}

Value list_of(const Pieces& pieces) { return Value::list({pieces.begin(), pieces.end()}); }

std::size_t limit_of(const Value& maxsplit) {
  const std::int64_t limit = int_or(maxsplit, -1, "maxsplit");
  return limit < 0 ? kNoLimit : limit;
}

Value split(const Value& self, const Args& args) {
  const auto [sep, maxsplit] = args.bind("split", {"sep", "maxsplit"}, 0);
  const std::size_t limit = limit_of(maxsplit);
  const std::string_view text = self.as_string();
  return list_of(is_given(sep) ? split_text(text, expect_separator(sep), limit) : split_words(text, limit));
}

Pieces split_words_from_right(std::string_view text, std::size_t limit) {
  Pieces words = split_words(text);
  if (words.size() <= limit) return words;
  words.erase(words.begin(), words.end() - static_cast<std::ptrdiff_t>(limit) - 1);
  words[0] = text.substr(0, words[0].data() - text.data() + words[0].size());
  return words;
}

/// Splits the reversed bytes, since separators that overlap are matched from the right.
Pieces split_text_from_right(std::string_view text, std::string_view separator, std::size_t limit) {
  const std::string mirror = mirror_of(text);
  Pieces pieces = split_text(mirror, mirror_of(separator), limit);
  for (std::string_view& piece : pieces) {
    piece = text.substr(text.size() - (piece.data() - mirror.data()) - piece.size(), piece.size());
  }
  std::ranges::reverse(pieces);
  return pieces;
}

Value rsplit(const Value& self, const Args& args) {
  const auto [sep, maxsplit] = args.bind("rsplit", {"sep", "maxsplit"}, 0);
  const std::size_t limit = limit_of(maxsplit);
  const std::string_view text = self.as_string();
  return list_of(is_given(sep) ? split_text_from_right(text, expect_separator(sep), limit)
                               : split_words_from_right(text, limit));
}

Value splitlines(const Value& self, const Args& args) {
  const auto [keepends] = args.bind("splitlines", {"keepends"}, 0);
  return list_of(split_lines(self.as_string(), keepends.truthy()));
}

Value replace(const Value& self, const Args& args) {
  const auto [from, to, limit] = args.bind("replace", {"old", "new", "count"}, 2);
  return replace_text(self.as_string(), expect_string(from, "replace() argument 1"),
                      expect_string(to, "replace() argument 2"), int_or(limit, -1, "count"));
}

}  // namespace

Builtins search_methods() {
  static constexpr std::array kTable{
      builtin<find<Side::kLeft>>("find"),
      builtin<find<Side::kRight>>("rfind"),
      builtin<index<Side::kLeft>>("index"),
      builtin<index<Side::kRight>>("rindex"),
      builtin<count>("count"),
      builtin<matches_affix<Side::kLeft>>("startswith"),
      builtin<matches_affix<Side::kRight>>("endswith"),
      builtin<remove_affix<Side::kLeft>>("removeprefix"),
      builtin<remove_affix<Side::kRight>>("removesuffix"),
      builtin<partition<Side::kLeft>>("partition"),
      builtin<partition<Side::kRight>>("rpartition"),
      builtin<split>("split"),
      builtin<rsplit>("rsplit"),
      builtin<splitlines>("splitlines"),
      builtin<replace>("replace"),
  };
  return kTable;
}

}  // namespace flowstone::jinja
