#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jinja/value.h"

// Numbers to and from text.
namespace flowstone::jinja {

/// Digits after the point in a formatted float. A double has at most 1,074 that are not zero.
inline constexpr std::size_t kMaxPrecision = 100'000;

/// Python's `int(text, base)`, or absent where that raises. Base 0 goes by the prefix.
Value read_integer(std::string_view text, std::int64_t base);
/// Python's `float(text)`, or nothing where that raises.
std::optional<double> read_float(std::string_view text);
/// Python's `float()` of a number or a string, or nothing.
std::optional<double> float_of(const Value& value);
/// Python's `int()` of a number, or absent.
Value integer_of(const Value& number);

/// The magnitude of a float in the notation `e`, `f` or `g`, or with a `notation` of 0 in that of `format(x, '.3')`.
/// `alternate` is the `#` flag.
std::string float_digits(double number, char notation, std::size_t precision, bool alternate = false);

}  // namespace flowstone::jinja
