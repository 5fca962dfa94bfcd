#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "jinja/object.h"

// The General Decimal Arithmetic specification, in Python's default context: 28 digits, halves to even, and an error
// for an invalid operation, a division by zero or an overflow.
namespace flowstone::jinja::decimal {

inline constexpr std::int64_t kPrecision = 28;
inline constexpr std::int64_t kMaxExponent = 999'999;

enum class Rounding : std::uint8_t { kHalfEven, kHalfUp, kHalfDown, kUp, kDown, kCeiling, kFloor, kZeroFiveUp };

/// `digits` times ten to the `exponent`.
struct Number {
  enum class Form : std::uint8_t { kFinite, kInfinite, kNan };

  bool negative = false;
  std::string digits = "0";  ///< No leading zeros.
  std::int64_t exponent = 0;
  Form form = Form::kFinite;

  bool is_finite() const { return form == Form::kFinite; }
  bool is_infinite() const { return form == Form::kInfinite; }
  bool is_nan() const { return form == Form::kNan; }
  bool is_zero() const { return is_finite() && digits == "0"; }
  std::int64_t size() const { return static_cast<std::int64_t>(digits.size()); }
  /// The exponent of the leading digit.
  std::int64_t adjusted() const { return exponent + size() - 1; }
};

std::optional<Number> parse(std::string_view text);
/// Converts a double exactly, without rounding.
Number from_double(double value);
double to_double(const Number& number);
/// Rounds the number to an integer. Throws for NaN and infinity.
Value to_integer(const Number& number, Rounding rounding);
std::string to_text(const Number& number);
/// Python's `format()`.
std::string format(Number number, std::string_view spec);

/// Orders two numbers, neither of which may be NaN.
int compare(const Number& a, const Number& b);
bool is_integral(const Number& number);
/// A finite number with the given exponent and as many digits as that takes.
Number rescale(Number number, std::int64_t exponent, Rounding rounding = Rounding::kHalfEven);
/// A finite number with at most `precision` digits.
Number round_to(Number number, std::int64_t precision);
/// Removes the number's trailing zeros, for as long as its exponent stays at most `ceiling`.
Number strip_zeros(Number number, std::int64_t ceiling);

// These functions round their results to the context's precision.
Number fit(Number number);
Number quantize(const Number& number, std::int64_t exponent, Rounding rounding);
Number arithmetic(BinaryOp op, const Number& a, const Number& b);
Number square_root(const Number& number);

}  // namespace flowstone::jinja::decimal
