// Python's `ast.literal_eval`. Each rule returns absent where the text is no literal.

#include <cctype>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "jinja/builtins.h"
#include "jinja/library/bytes.h"
#include "jinja/library/format.h"
#include "jinja/library/numbers.h"
#include "jinja/ops.h"
#include "jinja/utf8.h"

namespace flowstone::jinja {
namespace {

/// Python's parser refuses more open brackets than this.
constexpr int kMaxBrackets = 200;

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

struct Quoting {
  bool raw = false;
  bool bytes = false;
  std::size_t prefix = 0;
};

/// How the string that the text starts with is quoted; nothing if it starts with no string.
std::optional<Quoting> quoting_of(std::string_view text) {
  const std::size_t quote = text.substr(0, 3).find_first_of("'\"");
  if (quote == std::string_view::npos) return std::nullopt;
  const std::string prefix = lower(text.substr(0, quote));
  for (const std::string_view known : {"", "r", "u", "b", "rb", "br"}) {
    if (prefix == known) return Quoting{contains(prefix, "r"), contains(prefix, "b"), quote};
  }
  return std::nullopt;
}

/// Reads what follows a backslash; false if it is malformed.
bool read_escape(std::string_view& text, bool bytes, std::string& out) {
  constexpr std::string_view kLetters = "\\'\"abfnrtv";
  if (take_one_of(text, "\n") != 0) return true;
  if (const char letter = take_one_of(text, kLetters); letter != 0) {
    out += "\\'\"\a\b\f\n\r\t\v"[kLetters.find(letter)];
    return true;
  }
  const char hex = take_one_of(text, bytes ? "x" : "xuU");
  const std::size_t width = hex == 'x' ? 2 : hex == 'u' ? 4 : hex == 'U' ? 8 : 3;
  const std::string_view digits = text.substr(0, width);
  std::uint32_t code = 0;
  const std::size_t used =
      std::from_chars(digits.data(), digits.data() + digits.size(), code, hex != 0 ? 16 : 8).ptr - digits.data();
  if ((hex != 0 && used != width) || code > 0x10FFFF || (used == 0 && !bytes && text.starts_with('N'))) return false;
  text.remove_prefix(used);
  if (used == 0) {
    out += '\\';
  } else if (bytes) {
    out += static_cast<char>(code);
  } else {
    utf8::append(out, code);
  }
  return true;
}

bool read_quoted(std::string_view& text, Quoting quoting, std::string& out) {
  text.remove_prefix(quoting.prefix);
  const std::string_view quote = text.substr(0, text.starts_with(std::string(3, text[0])) ? 3 : 1);
  for (text.remove_prefix(quote.size()); !text.starts_with(quote);) {
    if (text.empty() || (text[0] == '\n' && quote.size() == 1)) return false;
    if (quoting.bytes && !utf8::is_ascii(text.substr(0, 1))) return false;
    if (!quoting.raw && take_one_of(text, "\\") != 0) {
      if (!read_escape(text, quoting.bytes, out)) return false;
      continue;
    }
    const std::string_view kept = text.substr(0, text[0] == '\\' ? 2 : 1);
    out += kept;
    text.remove_prefix(kept.size());
  }
  text.remove_prefix(quote.size());
  return true;
}

class LiteralParser {
 public:
  explicit LiteralParser(std::string_view text) : rest_(text) {}

  Value parse() {
    skip(true);
    Value value = expression_list();
    skip(true);
    return rest_.empty() ? value : Value::absent();
  }

 private:
  void skip(bool line_breaks) {
    for (;;) {
      if (rest_.starts_with('#')) rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      if (rest_.starts_with("\\\n")) {
        rest_.remove_prefix(2);
      } else if (take_one_of(rest_, line_breaks ? " \t\f\r\n" : " \t\f") == 0) {
        return;
      }
    }
  }

  char take(std::string_view choices) {
    skip(brackets_ > 0);
    return take_one_of(rest_, choices);
  }

  bool at_end() {
    skip(brackets_ > 0);
    return rest_.empty() || contains(")]}\r\n", rest_.substr(0, 1));
  }

  /// Adds the items that follow the first. False if one is no literal.
  bool read_more(Values& items) {
    while (!items.back().is_absent() && take(",") != 0 && !at_end()) items.push_back(expression());
    return !items.back().is_absent();
  }

  /// One value, or a tuple if there is a comma.
  Value expression_list() {
    Values items{expression()};
    if (at_end()) return items[0];
    return rest_.starts_with(',') && read_more(items) ? Value::tuple(std::move(items)) : Value::absent();
  }

  Value list() {
    if (at_end()) return Value::list();
    Values items{expression()};
    return read_more(items) ? Value::list(std::move(items)) : Value::absent();
  }

  Value dict_or_set() {
    Value dict = Value::dict();
    while (!at_end()) {
      Values keys{expression()};
      if (take(":") == 0) {
        return dict.as_dict().empty() && read_more(keys) ? make_set(Value::list(std::move(keys))) : Value::absent();
      }
      Value value = expression();
      if (keys[0].is_absent() || value.is_absent()) return Value::absent();
      dict.as_dict().set_key(keys[0], std::move(value));
      if (take(",") == 0) break;
    }
    return dict;
  }

  Value bracketed(char open) {
    if (++brackets_ > kMaxBrackets) return Value::absent();
    Value value = open == '[' ? list() : open == '{' ? dict_or_set() : at_end() ? Value::tuple() : expression_list();
    if (value.is_absent() || take(open == '[' ? "]" : open == '{' ? "}" : ")") == 0) return Value::absent();
    --brackets_;
    return value;
  }

  Value strings(bool bytes) {
    std::string text;
    for (; const auto quoting = quoting_of(rest_); skip(brackets_ > 0)) {
      if (quoting->bytes != bytes || !read_quoted(rest_, *quoting, text)) return Value::absent();
    }
    return bytes ? Value::make<Bytes>(std::move(text)) : Value(text);
  }

  /// A name or a number.
  std::string_view word() {
    const bool hexadecimal = equal_ignoring_case(rest_.substr(0, 2), "0x");
    std::size_t size = 0;
    for (; size < rest_.size(); ++size) {
      const char c = rest_[size];
      const bool after_e = size > 0 && !hexadecimal && (rest_[size - 1] == 'e' || rest_[size - 1] == 'E');
      if (!is_name_character(c) && c != '.' && !(after_e && (c == '+' || c == '-'))) break;
    }
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  static Value number(std::string_view text) {
    if (text.empty() || !contains("0123456789.", text.substr(0, 1))) return Value::absent();
    if (Value integer = read_integer(text, 0); !integer.is_absent()) return integer;
    const auto real = text.find_first_of(".eE") != std::string_view::npos ? read_float(text) : std::nullopt;
    return real ? Value(*real) : Value::absent();
  }

  Value expression() {
    if (const char open = take("([{"); open != 0) return bracketed(open);
    if (const char sign = take("+-"); sign != 0) {
      skip(brackets_ > 0);
      Value magnitude = number(word());
      return sign == '+' || magnitude.is_absent() ? magnitude : unary(UnaryOp::kNegate, magnitude);
    }
    if (const auto quoting = quoting_of(rest_)) return strings(quoting->bytes);
    const std::string_view text = word();
    if (text == "None") return {};
    if (text == "True" || text == "False") return text == "True";
    if (text == "set") return take("(") != 0 && take(")") != 0 ? make_set(Value::list()) : Value::absent();
    return number(text);
  }

  std::string_view rest_;
  int brackets_ = 0;
};

}  // namespace

Value parse_literal(std::string_view text) {
  try {
    return LiteralParser(text).parse();
  } catch (const Error& error) {
    // A key that is not hashable, or an integer past the limit.
    if (error.kind != ErrorKind::kCompilation) throw;
    return Value::absent();
  }
}

}  // namespace flowstone::jinja
