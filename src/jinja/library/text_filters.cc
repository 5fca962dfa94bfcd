#include "base/error.h"
#include "jinja/library/arguments.h"
#include "jinja/library/markup.h"
#include "jinja/library/strings.h"
#include "jinja/library/tables.h"
#include "jinja/library/unicode.h"
#include "jinja/ops.h"
#include "jinja/undefined.h"

namespace flowstone::jinja {
namespace {

using unicode::Case;

Value string(const Value& self, const Args& args) {
  args.expect_none("string");
  return self.is_markup() ? self : text_of(self);
}

template <Case To>
Value in_case(const Value& self, const Args& args) {
  args.expect_none(To == Case::kLower ? "lower" : To == Case::kUpper ? "upper" : "capitalize");
  return text_like(self, unicode::change_case(text_of(self).as_string(), To));
}

bool separates_words(char32_t code) {
  return unicode::is_space(code) || std::u32string_view(U"-({[<").find(code) != std::u32string_view::npos;
}

Value title(const Value& self, const Args& args) {
  args.expect_none("title");
  const Value text = text_of(self);
  std::string out;
  for (std::string_view rest = text.as_string(); !rest.empty();) {
    const std::string_view gap = unicode::take_while(rest, separates_words);
    const std::string_view word = unicode::take_while(rest.substr(gap.size()), std::not_fn(separates_words));
    const std::string_view initial = unicode::take(word, 1);
    out += gap;
    out += unicode::change_case(initial, Case::kUpper);
    append_checked(out, unicode::change_case(word.substr(initial.size()), Case::kLower));
    rest.remove_prefix(gap.size() + word.size());
  }
  return out;
}

Value trim(const Value& self, const Args& args) {
  const auto [chars] = args.bind("trim", {"chars"}, 0);
  return text_like(self, strip_text(text_of(self).as_string(), chars));
}

Value center(const Value& self, const Args& args) {
  const auto [width] = args.bind("center", {"width"}, 0);
  return text_like(self, pad_text(text_of(self).as_string(), size_or(width, 80, "the width"), Side::kBoth));
}

Value replace(const Value& self, const Args& args) {
  const auto [from, to, count] = args.bind("replace", {"old", "new", "count"}, 2);
  return replace_text(text_of(self).as_string(), text_of(from).as_string(), text_of(to).as_string(),
                      is_given(count) ? expect_int(count, "count") : -1);
}

Value format(const Value& self, const Args& args) {
  if (!args.positional.empty() && !args.keywords.empty()) {
    throw compilation_error("format() can't handle positional and keyword arguments at the same time");
  }
  return binary(
      BinaryOp::kModulo, string(self, {}),
      args.keywords.empty() ? Value::tuple({args.positional.begin(), args.positional.end()}) : keywords_of(args));
}

Value indent(const Value& self, const Args& args) {
  const auto [width, first, blank] = args.bind("indent", {"width", "first", "blank"}, 0);
  const std::string margin =
      width.is_string() ? std::string(width.as_string()) : pad_text("", size_or(width, 4, "the width"), Side::kLeft);
  // With the added line break, a text that ends in one has an empty last line.
  const std::string text = std::string(expect_string(self, "the text to indent")) + '\n';
  std::string out = first.truthy() ? margin : "";
  bool started = false;
  for (const std::string_view line : split_lines(text)) {
    if (std::exchange(started, true)) {
      out += '\n';
      if (!line.empty() || blank.truthy()) append_checked(out, margin);
    }
    out += line;
  }
  return text_like(self, out);
}

Value truncate(const Value& self, const Args& args) {
  const auto [limit, killwords, end, leeway] = args.bind("truncate", {"length", "killwords", "end", "leeway"}, 0);
  const std::string_view ending = text_or(end, "...", "end");
  const std::int64_t longest = int_or(limit, 255, "length");
  const std::int64_t slack = is_given(leeway) ? expect_int(leeway, "leeway") : 5;
  const auto reserved = static_cast<std::int64_t>(utf8::count(ending));
  if (longest < reserved) throw compilation_error("truncate(): expected length >= {}, got {}", reserved, longest);
  if (slack < 0) throw compilation_error("truncate(): expected leeway >= 0, got {}", slack);
  if (const auto size = length(self); size && static_cast<std::int64_t>(*size) - longest <= slack) return self;
  std::string_view kept = unicode::take(expect_string(self, "the text to truncate"), longest - reserved);
  if (!killwords.truthy()) kept = kept.substr(0, kept.rfind(' '));
  return binary(BinaryOp::kAdd, text_like(self, kept), ending);
}

Value wordcount(const Value& self, const Args& args) {
  args.expect_none("wordcount");
  std::size_t words = 0;
  bool in_word = false;
  unicode::for_each(text_of(self).as_string(), [&](char32_t code, std::string_view /*bytes*/) {
    if (!std::exchange(in_word, unicode::is_word(code)) && in_word) ++words;
  });
  return words;
}

Value wordwrap(const Value& self, const Args& args) {
  const auto [width, long_words, wrapstring, hyphens] =
      args.bind("wordwrap", {"width", "break_long_words", "wrapstring", "break_on_hyphens"}, 0);
  if (absorbs(self)) return "";
  const std::string_view line_break = is_given(wrapstring) ? expect_string(wrapstring, "wrapstring") : "\n";
  std::string out;
  std::string_view separator;
  for (const std::string_view paragraph : split_lines(expect_string(self, "the text to wrap"))) {
    const WrapStyle style{size_or(width, 79, "the width"), flag_or(long_words, true), flag_or(hyphens, true)};
    append_checked(out, std::exchange(separator, line_break));
    append_checked(out, join_pieces(wrap_text(paragraph, style), line_break));
  }
  return out;
}

}  // namespace

Builtins text_filters() {
  static constexpr std::array kTable{
      builtin<string>("string"),
      builtin<in_case<Case::kLower>>("lower"),
      builtin<in_case<Case::kUpper>>("upper"),
      builtin<in_case<Case::kCapitalized>>("capitalize"),
      builtin<title>("title"),
      builtin<trim>("trim"),
      builtin<center>("center"),
      builtin<replace>("replace"),
      builtin<format>("format"),
      builtin<indent>("indent"),
      builtin<truncate>("truncate"),
      builtin<wordcount>("wordcount"),
      builtin<wordwrap>("wordwrap"),
  };
  return kTable;
}

}  // namespace flowstone::jinja
