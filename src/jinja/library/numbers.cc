#include "jinja/library/numbers.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "jinja/bigint.h"
#include "jinja/library/strings.h"
#include "jinja/library/unicode.h"

namespace flowstone::jinja {
namespace {

struct Numeral {
  std::string sign;
  std::string rest;
};

/// The numeral without the white space around it, in lower case, and with the digits of any script in ASCII.
Numeral normalize(std::string_view text) {
  std::string plain;
  unicode::for_each(strip_text(text), [&plain](char32_t code, std::string_view bytes) {
    plain +=
        code >= 0x80 && unicode::is_decimal(code) ? static_cast<char>('0' + unicode::decimal_value(code)) : bytes[0];
  });
  const std::size_t signs = plain.starts_with('-') || plain.starts_with('+') ? 1 : 0;
  return {plain.substr(0, signs), lower(plain.substr(signs))};
}

/// Removes the underscores. Returns false unless each stands between two digits.
bool drop_underscores(std::string& text, bool letters_are_digits) {
  const auto digit = [&](std::size_t i) {
    return i < text.size() &&
           ((text[i] >= '0' && text[i] <= '9') || (letters_are_digits && text[i] >= 'a' && text[i] <= 'z'));
  };
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '_' && !(digit(i - 1) && digit(i + 1))) return false;
  }
  std::erase(text, '_');
  return true;
}

int base_of_prefix(std::string_view text) {
  return text.starts_with("0x") ? 16 : text.starts_with("0o") ? 8 : text.starts_with("0b") ? 2 : 0;
}

std::string plain_digits(double magnitude, std::chars_format format, std::size_t precision) {
  constexpr std::size_t kLongestWholePart = 320;
  std::string text(kLongestWholePart + precision, '\0');
  const char* end =
      std::to_chars(text.data(), text.data() + text.size(), magnitude, format, static_cast<int>(precision)).ptr;
  text.resize(end - text.data());
  return text;
}

std::string general_digits(double magnitude, std::size_t precision, bool keep_zeros, bool keep_fraction) {
  const auto decimals = static_cast<int>(std::max<std::size_t>(precision, 1) - 1);
  std::string text = plain_digits(magnitude, std::chars_format::scientific, decimals);
  const int exponent = std::stoi(text.substr(text.find('e') + 1));
  const bool fixed = exponent >= -4 && exponent <= decimals - (keep_fraction ? 1 : 0);
  if (fixed) text = plain_digits(magnitude, std::chars_format::fixed, decimals - exponent);
  if (keep_zeros || !contains(text, ".")) return text;
  const std::size_t end = std::min(text.find('e'), text.size());
  std::size_t kept = text.find_last_not_of('0', end - 1) + 1;
  if (text[kept - 1] == '.') kept = fixed && keep_fraction ? kept + 1 : kept - 1;
  return text.erase(kept, end - kept);
}

}  // namespace

Value read_integer(std::string_view text, std::int64_t base) {
  auto [sign, digits] = normalize(text);
  if (const int marked = base_of_prefix(digits); marked != 0 && (base == 0 || base == marked)) {
    digits.erase(0, digits.size() > 2 && digits[2] == '_' ? 3 : 2);
    base = marked;
  } else if (base == 0) {
    if (digits.starts_with('0') && digits.find_first_not_of("0_") != std::string::npos) return Value::absent();
    base = 10;
  }
  if (base < 2 || base > 36 || digits.empty() || digits[0] == '-' || digits[0] == '+') return Value::absent();
  return drop_underscores(digits, true) ? parse_integer(sign + digits, static_cast<int>(base)) : Value::absent();
}

std::optional<double> read_float(std::string_view text) {
  auto [sign, digits] = normalize(text);
  const bool named = digits == "inf" || digits == "infinity" || digits == "nan";
  if (digits.empty() || !drop_underscores(digits, false)) return std::nullopt;
  if (!named && digits.find_first_not_of("0123456789.e+-") != std::string::npos) return std::nullopt;
  const std::string whole = sign + digits;
  char* end = nullptr;
  const double number = std::strtod(whole.c_str(), &end);
  return *end == '\0' ? std::optional(number) : std::nullopt;
}

std::optional<double> float_of(const Value& value) {
  if (value.is_float()) return value.as_float();
  if (value.is_int() || value.is_bool()) return static_cast<double>(value.as_int());
  if (value.is_string()) return read_float(value.as_string());
  return value.is_object() ? value.as_object().to_float() : std::nullopt;
}

Value integer_of(const Value& number) {
  if (number.is_bool()) return number.as_int();
  if (is_integer(number)) return number;
  if (number.is_float()) return integer_from_double(number.as_float());
  return number.is_object() ? number.as_object().to_int() : Value::absent();
}

std::string float_digits(double number, char notation, std::size_t precision, bool alternate) {
  if (precision > kMaxPrecision) throw compilation_error("The precision is above the limit of {}", kMaxPrecision);
  if (!std::isfinite(number)) return std::isnan(number) ? "nan" : "inf";
  const double magnitude = std::fabs(number);
  std::string text = notation == 'f'   ? plain_digits(magnitude, std::chars_format::fixed, precision)
                     : notation == 'e' ? plain_digits(magnitude, std::chars_format::scientific, precision)
                                       : general_digits(magnitude, precision, alternate, notation == 0);
  if (alternate && !contains(text, ".")) text.insert(std::min(text.find('e'), text.size()), 1, '.');
  return text;
}

}  // namespace flowstone::jinja
