#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "base/error.h"
#include "jinja/limits.h"
#include "jinja/modules/decimal.h"
#include "jinja/modules/regex.h"

namespace flowstone::jinja::decimal {
namespace {

bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

bool all_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// The magnitude with `point` digits before the decimal point, and the exponent that this leaves if it is wanted.
std::string lay_out(const Number& number, std::int64_t point, std::string_view exponent_letter) {
  check_string_size(static_cast<std::size_t>(std::abs(point) + number.size()));
  std::string text = number.digits;
  if (point <= 0) {
    text = "0." + std::string(-point, '0') + text;
  } else if (point < number.size()) {
    text.insert(point, ".");
  } else {
    text.resize(point, '0');
  }
  return exponent_letter.empty() ? text : fmt::format("{}{}{:+}", text, exponent_letter, number.adjusted() + 1 - point);
}

std::string fixed(const Number& number) { return lay_out(number, number.adjusted() + 1, ""); }

std::string general(const Number& number, std::string_view exponent_letter) {
  if (!number.is_finite()) return number.is_nan() ? "NaN" : "Infinity";
  return number.exponent <= 0 && number.adjusted() >= -6 ? fixed(number) : lay_out(number, 1, exponent_letter);
}

struct Spec {
  std::string_view fill, align, sign;
  bool positive_zero, zero_padded, grouped;
  std::size_t width;
  std::optional<std::int64_t> precision;
  char type;
};

Spec parse_spec(std::string_view text) {
  Scanner scanner(R"((?:(.)?([<>=^]))?([-+ ])?(z)?(?(2)|(0)?)([1-9]\d{0,8})?(,)?(?:\.(\d{1,9}))?([eEfFgGn%])?)",
                  kAscii | kDotAll, text);
  if (!scanner.next(Anchor::kBoth)) throw compilation_error("invalid format string '{}' for a Decimal", text);
  const auto part = [&](std::size_t group) { return scanner.spans()[group].in(text); };
  const auto number = [&](std::size_t group) { return part(group).empty() ? 0 : std::stol(std::string(part(group))); };
  return {.fill = part(1).empty() ? " " : part(1),
          .align = part(2),
          .sign = part(3) == "-" ? "" : part(3),
          .positive_zero = !part(4).empty(),
          .zero_padded = !part(5).empty(),
          .grouped = !part(7).empty(),
          .width = static_cast<std::size_t>(number(6)),
          .precision = part(8).empty() ? std::nullopt : std::optional<std::int64_t>(number(8)),
          .type = part(9).empty() ? 'G' : part(9)[0]};
}

/// Rounds the number as the spec asks, and returns its magnitude.
std::string magnitude_text(Number& number, const Spec& spec) {
  const std::string_view letter = spec.type >= 'a' ? "e" : "E";
  if (!number.is_finite()) return general(number, letter);
  if (spec.type == '%') number.exponent += 2;
  if (spec.type == 'f' || spec.type == 'F' || spec.type == '%') {
    if (spec.precision) number = rescale(number, -*spec.precision);
    if (number.is_zero()) number.exponent = std::min<std::int64_t>(number.exponent, 0);
    return fixed(number);
  }
  if (spec.type != 'e' && spec.type != 'E') {
    if (spec.precision) number = round_to(number, std::max<std::int64_t>(*spec.precision, 1));
    return general(number, letter);
  }
  if (!spec.precision) return lay_out(number, 1, letter);
  if (number.is_zero()) return lay_out(number, 1 - *spec.precision, letter);
  number = round_to(number, *spec.precision + 1);
  return lay_out(rescale(number, number.adjusted() - *spec.precision), 1, letter);
}

/// Puts commas between the thousands if asked, and zeros in front up to `width`.
std::string extend_digits(std::string_view text, bool grouped, std::size_t width) {
  const std::size_t whole = std::min(text.find_first_not_of("0123456789"), text.size());
  std::string reversed;
  for (std::size_t i = 0; i < whole || reversed.size() + text.size() - whole < width; ++i) {
    if (grouped && i != 0 && i % 3 == 0) reversed += ',';
    reversed += i < whole ? text[whole - 1 - i] : '0';
  }
  return std::string(reversed.rbegin(), reversed.rend()).append(text.substr(whole));
}

}  // namespace

std::optional<Number> parse(std::string_view text) {
  const std::string plain = replace_all(lower(trim(text)), "_", "");
  std::string_view rest = plain;
  Number number{.negative = take_sign(rest)};
  if (rest == "inf" || rest == "infinity" || rest == "nan") {
    number.form = rest == "nan" ? Number::Form::kNan : Number::Form::kInfinite;
    return number;
  }
  if (const std::size_t e = rest.find('e'); e != std::string_view::npos) {
    std::string_view power = rest.substr(e + 1);
    const bool negative = take_sign(power);
    if (!all_digits(power) || power.size() > 9) return std::nullopt;
    number.exponent = std::stol(std::string(power)) * (negative ? -1 : 1);
    rest = rest.substr(0, e);
  }
  number.digits = rest;
  if (const std::size_t point = rest.find('.'); point != std::string_view::npos) {
    number.digits.erase(point, 1);
    number.exponent -= static_cast<std::int64_t>(rest.size() - point - 1);
  }
  if (!all_digits(number.digits)) return std::nullopt;
  number.digits.erase(0, std::min(number.digits.find_first_not_of('0'), number.digits.size() - 1));
  return number;
}

Number from_double(double value) {
  // A double has at most 309 digits before the point and 1074 after it.
  std::array<char, 1400> text{};
  const char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, 1074).ptr;
  return strip_zeros(parse({text.data(), static_cast<std::size_t>(end - text.data())}).value(), 0);
}

double to_double(const Number& number) { return std::strtod(to_text(number).c_str(), nullptr); }

std::string to_text(const Number& number) { return (number.negative ? "-" : "") + general(number, "E"); }

std::string format(Number number, std::string_view spec_text) {
  const Spec spec = parse_spec(spec_text);
  check_string_size(spec.width * spec.fill.size());
  std::string body = magnitude_text(number, spec) + (spec.type == '%' ? "%" : "");
  const std::string_view sign = number.negative && !(spec.positive_zero && number.is_zero()) ? "-" : spec.sign;
  if (number.is_finite()) {
    body = extend_digits(body, spec.grouped, spec.zero_padded ? spec.width - std::min(spec.width, sign.size()) : 0);
  }
  const std::size_t room = spec.width - std::min(spec.width, sign.size() + body.size());
  const std::size_t after = spec.align == "<" ? room : spec.align == "^" ? room - room / 2 : 0;
  const auto padding = [&](std::size_t count) {
    std::string text;
    while (count-- > 0) text += spec.fill;
    return text;
  };
  if (spec.align == "=") return fmt::format("{}{}{}", sign, padding(room), body);
  return fmt::format("{}{}{}{}", padding(room - after), sign, body, padding(after));
}

}  // namespace flowstone::jinja::decimal
