#include "jinja/library/format.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "jinja/bigint.h"
#include "jinja/builtins.h"
#include "jinja/library/numbers.h"
#include "jinja/library/strings.h"
#include "jinja/library/unicode.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

constexpr std::string_view kAlignments = "<>^=";
constexpr std::string_view kFloatTypes = "eEfFgG%";
constexpr std::string_view kDigits = "0123456789";

bool is_one_of(char c, std::string_view choices) { return choices.find(c) != std::string_view::npos; }

FormatSpec parse_spec(std::string_view whole) {
  FormatSpec spec;
  std::string_view text = whole;
  const std::size_t first = utf8::first(text).size;
  const bool has_fill = first < text.size() && is_one_of(text[first], kAlignments);
  if (has_fill) {
    spec.fill = text.substr(0, first);
    text.remove_prefix(first);
  }
  spec.align = take_one_of(text, kAlignments);
  spec.sign = take_one_of(text, "+- ");
  spec.no_negative_zero = take_one_of(text, "z") != 0;
  spec.alternate = take_one_of(text, "#") != 0;
  spec.zero = !has_fill && take_one_of(text, "0") != 0;
  if (spec.zero) spec.fill = "0";
  spec.width = take_number(text).value_or(0);
  spec.grouping = take_one_of(text, ",_");
  const bool has_point = take_one_of(text, ".") != 0;
  if (has_point) spec.precision = take_number(text);
  spec.type = take_one_of(text, "bcdeEfFgGnosxX%");
  if (!text.empty() || (has_point && !spec.precision)) throw compilation_error("Invalid format specifier '{}'", whole);
  return spec;
}

std::string aligned(std::string_view text, const FormatSpec& spec, char align) {
  if (align != '^') return pad_text(text, spec.width, align == '<' ? Side::kRight : Side::kLeft, spec.fill);
  const std::string led = pad_text(text, (spec.width + utf8::count(text)) / 2, Side::kLeft, spec.fill);
  return pad_text(led, spec.width, Side::kRight, spec.fill);
}

/// Puts the separator between groups of digits, adding zeros in front until the result is `width` long.
std::string grouped(std::string_view digits, char separator, std::size_t group, std::size_t width) {
  check_string_size(width);
  std::string mirror;
  for (std::size_t done = 0; done < digits.size() || mirror.size() < width; ++done) {
    if (done > 0 && done % group == 0) mirror += separator;
    mirror += done < digits.size() ? digits[digits.size() - 1 - done] : '0';
  }
  return {mirror.rbegin(), mirror.rend()};
}

struct Number {
  bool negative = false;
  std::string_view prefix;
  std::string_view whole;
  std::string_view tail;  ///< The fraction and exponent, or all of `inf` and `nan`.
  std::size_t group = 3;
};

std::string lay_out(const Number& number, const FormatSpec& spec) {
  std::string head = number.negative ? "-" : spec.sign == '+' ? "+" : spec.sign == ' ' ? " " : "";
  head += number.prefix;
  const char align = spec.align != 0 ? spec.align : spec.zero ? '=' : '>';
  const std::size_t room = spec.width - std::min(spec.width, head.size());
  std::string body(number.whole);
  if (spec.grouping != 0 && !body.empty()) {
    const bool zeros = align == '=' && spec.fill == "0";
    body = grouped(body, spec.grouping, number.group, zeros ? room - std::min(room, number.tail.size()) : 0);
  }
  body += number.tail;
  return align == '=' ? head + pad_text(body, room, Side::kLeft, spec.fill) : aligned(head + body, spec, align);
}

/// Whether Python accepts the spec for a value of this kind: kString, kInt or kFloat.
bool suits(const FormatSpec& spec, Kind kind) {
  const bool plain = spec.sign == 0 && !spec.alternate && spec.grouping == 0 && !spec.no_negative_zero;
  if (kind == Kind::kString) return plain && spec.align != '=' && (spec.type == 0 || spec.type == 's');
  if (spec.type == 'n' && spec.grouping != 0) return false;
  if (kind == Kind::kFloat) return !is_one_of(spec.type, "bcdosxX");
  if (spec.precision || spec.no_negative_zero || spec.type == 's') return false;
  return spec.type == 'c' ? plain : spec.grouping != ',' || !is_one_of(spec.type, "boxX");
}

}  // namespace

char take_one_of(std::string_view& text, std::string_view choices) {
  if (text.empty() || !is_one_of(text[0], choices)) return 0;
  return std::exchange(text, text.substr(1))[0];
}

std::optional<std::size_t> take_number(std::string_view& text) {
  std::uint32_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure == std::errc::result_out_of_range) throw compilation_error("Too many decimal digits in format string");
  if (failure != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

std::string format_text(std::string_view text, const FormatSpec& spec) {
  return aligned(spec.precision ? unicode::take(text, *spec.precision) : text, spec,
                 spec.align != 0 ? spec.align : '<');
}

std::string format_integer(const Value& integer, const FormatSpec& spec) {
  if (spec.type == 'c') return lay_out({.tail = character_of(integer)}, spec);
  const int base = spec.type == 'b' ? 2 : spec.type == 'o' ? 8 : is_one_of(spec.type, "xX") ? 16 : 10;
  std::string digits = integer_digits(integer, base);
  const bool negative = digits.starts_with('-');
  digits = pad_text(digits.substr(negative ? 1 : 0), spec.precision.value_or(0), Side::kLeft, "0");
  if (spec.type == 'X') digits = upper(digits);
  const std::string prefix = spec.alternate && base != 10 ? std::string{'0', spec.type} : "";
  return lay_out({negative, prefix, digits, "", base == 10 ? 3U : 4U}, spec);
}

std::string format_float(double number, const FormatSpec& spec) {
  const std::size_t precision = spec.precision.value_or(6);
  std::string text;
  if (spec.type == '%') {
    text = float_digits(number * 100, 'f', precision, spec.alternate) + '%';
  } else if (spec.type == 0 && !spec.precision) {
    text = float_repr(std::fabs(number));
    if (spec.alternate && contains(text, "e") && !contains(text, ".")) text.insert(text.find('e'), ".");
  } else {
    text = float_digits(number, spec.type == 'n' ? 'g' : lower({&spec.type, 1})[0], precision, spec.alternate);
  }
  const bool zero = std::isfinite(number) && text.find_first_of("123456789") >= text.find('e');
  const bool negative = std::signbit(number) && !std::isnan(number) && !(zero && spec.no_negative_zero);
  if (is_one_of(spec.type, "EFG")) text = upper(text);
  const std::string_view all = text;
  const std::size_t whole = std::min(all.find_first_not_of(kDigits), all.size());
  return lay_out({negative, "", all.substr(0, whole), all.substr(whole)}, spec);
}

std::string format_value(const Value& value, std::string_view spec) {
  const bool integer = is_integer(value) || value.is_bool();
  if (value.is_object() && !integer) {
    if (auto own = value.as_object().format(spec)) return *std::move(own);
  }
  if (spec.empty()) return to_string(value);
  if (!integer && !value.is_float() && !value.is_string() && !value.is_object()) {
    throw compilation_error("The format '{}' is not supported by '{}'", spec, type_name(value));
  }
  const FormatSpec parsed = parse_spec(spec);
  const bool real = value.is_float() || (integer && is_one_of(parsed.type, kFloatTypes));
  if (!suits(parsed, real ? Kind::kFloat : integer ? Kind::kInt : Kind::kString)) {
    throw compilation_error("Invalid format specifier '{}' for object of type '{}'", spec, type_name(value));
  }
  if (real) return format_float(expect_number(value, "the value to format"), parsed);
  return integer ? format_integer(value, parsed) : format_text(to_string(value), parsed);
}

}  // namespace flowstone::jinja
