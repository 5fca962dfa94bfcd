// The methods of strings that strip, pad, join, format and translate.

#include "base/error.h"
#include "jinja/library/arguments.h"
#include "jinja/library/bytes.h"
#include "jinja/library/sequences.h"
#include "jinja/library/strings.h"
#include "jinja/library/tables.h"
#include "jinja/library/unicode.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

template <Side At>
Value strip(const Value& self, const Args& args) {
  const auto [chars] = args.bind("strip", {"chars"}, 0);
  const std::string_view kept = strip_text(self.as_string(), chars, At);
  return kept.size() == self.as_string().size() ? self : kept;
}

template <Side At>
Value pad(const Value& self, const Args& args) {
  const auto [width, fillchar] = args.bind(At == Side::kLeft    ? "rjust"
                                           : At == Side::kRight ? "ljust"
                                                                : "center",
                                           {"width", "fillchar"}, 1);
  const std::string_view fill = text_or(fillchar, " ", "the fill character");
  if (utf8::count(fill) != 1) throw compilation_error("The fill character must be exactly one character long");
  return pad_text(self.as_string(), size_or(width, 0, "the width"), At, fill);
}

Value zfill(const Value& self, const Args& args) {
  const auto [width] = args.bind("zfill", {"width"});
  const std::string_view text = self.as_string();
  std::string padded = pad_text(text, size_or(width, 0, "the width"), Side::kLeft, "0");
  if (text.starts_with('+') || text.starts_with('-')) std::swap(padded[0], padded[padded.size() - text.size()]);
  return padded;
}

Value expandtabs(const Value& self, const Args& args) {
  const auto [tabsize] = args.bind("expandtabs", {"tabsize"}, 0);
  const std::size_t stop = size_or(tabsize, 8, "tabsize");
  std::string out;
  std::size_t column = 0;
  unicode::for_each(self.as_string(), [&](char32_t code, std::string_view bytes) {
    if (code != '\t') {
      out += bytes;
    } else if (stop > 0) {
      append_repeated(out, " ", stop - column % stop);
    }
    column = code == '\t' || code == '\n' || code == '\r' ? 0 : column + 1;
  });
  return out;
}

Value join(const Value& self, const Args& args) {
  const auto [iterable] = args.bind("join", {"iterable"});
  std::string out;
  std::string_view separator;
  for_each_item(iterable, [&](const Value& item) {
    append_checked(out, std::exchange(separator, self.as_string()));
    append_checked(out, expect_string(item, "each item to join"));
  });
  return out;
}

Value format(const Value& self, const Args& args) {
  return format_fields(self.as_string(), args.positional, keywords_of(args));
}

Value format_map(const Value& self, const Args& args) {
  const auto [mapping] = args.bind("format_map", {"mapping"});
  return format_fields(self.as_string(), {}, mapping);
}

Value encode(const Value& self, const Args& args) {
  const auto [encoding, errors] = args.bind("encode", {"encoding", "errors"}, 0);
  return encode_text(self.as_string(), text_or(encoding, "utf-8", "the encoding"), text_or(errors, "strict", "errors"));
}

Values codes_of(const Value& text) {
  Values codes;
  unicode::for_each(expect_string(text, "each argument of maketrans()"),
                    [&codes](char32_t code, std::string_view /*bytes*/) { codes.emplace_back(code); });
  return codes;
}

Value table_from_dict(const Value& source) {
  if (!source.is_dict()) throw compilation_error("if you give only one argument to maketrans it must be a dict");
  Value table = Value::dict();
  for (const auto& [key, value] : source.as_dict()) {
    const Values codes = key.is_int() ? Values{key} : codes_of(key);
    if (codes.size() != 1) throw compilation_error("string keys in translate table must be of length 1");
    table.as_dict().set_key(codes[0], value);
  }
  return table;
}

Value maketrans(const Value& /*self*/, const Args& args) {
  const auto [from, to, dropped] = args.bind("maketrans", {"x", "y", "z"}, 1);
  if (to.is_absent()) return table_from_dict(from);
  const Values keys = codes_of(from);
  const Values values = codes_of(to);
  if (keys.size() != values.size()) throw compilation_error("the first two maketrans arguments must have equal length");
  Value table = Value::dict();
  for (std::size_t i = 0; i < keys.size(); ++i) table.as_dict().set_key(keys[i], values[i]);
  for (const Value& code : codes_of(value_or(dropped, ""))) table.as_dict().set_key(code, {});
  return table;
}

Value translate(const Value& self, const Args& args) {
  const Value table = args.bind("translate", {"table"})[0];
  if (!is_iterable(table)) throw compilation_error("'{}' object is not subscriptable", type_name(table));
  std::string out;
  unicode::for_each(self.as_string(), [&](char32_t code, std::string_view bytes) {
    const Value to = get_item(table, code);
    if (to.is_int()) {
      append_checked(out, character_of(to));
    } else if (!to.is_none()) {
      append_checked(out, to.is_undefined() ? bytes : expect_string(to, "each value of a translation table"));
    }
  });
  return out;
}

}  // namespace

Builtins string_methods() {
  static constexpr std::array kTable{
      builtin<strip<Side::kBoth>>("strip"),
      builtin<strip<Side::kLeft>>("lstrip"),
      builtin<strip<Side::kRight>>("rstrip"),
      builtin<pad<Side::kBoth>>("center"),
      builtin<pad<Side::kLeft>>("rjust"),
      builtin<pad<Side::kRight>>("ljust"),
      builtin<zfill>("zfill"),
      builtin<expandtabs>("expandtabs"),
      builtin<join>("join"),
      builtin<format>("format"),
      builtin<format_map>("format_map"),
      builtin<encode>("encode"),
      builtin<maketrans>("maketrans"),
      builtin<translate>("translate"),
  };
  return kTable;
}

}  // namespace flowstone::jinja
