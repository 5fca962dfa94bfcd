#pragma once

#include <string>
#include <string_view>

#include "jinja/object.h"

// Python's integers of any size. One that fits in 64 bits is always a kInt; a larger one is an Object whose type name
// is "int", and works with all of ops.h.
namespace flowstone::jinja {

/// Parses digits of a base from 2 to 36, after an optional sign. Returns absent for other text, including text with a
/// prefix, a space or an underscore.
Value parse_integer(std::string_view digits, int base);
/// Python's `int(number)`. Throws for infinity and NaN.
Value integer_from_double(double number);
/// Whether the value is an integer of any size. A bool does not count.
bool is_integer(const Value& value);
/// The digits of an integer or a bool in this base, in lower case, after a `-` if it is negative.
std::string integer_digits(const Value& integer, int base);
/// `a op b` for integers or bools of any size. It is the slow path of binary(), which refuses a zero divisor and
/// deals with a negative exponent first.
Value integer_arithmetic(BinaryOp op, const Value& a, const Value& b);

}  // namespace flowstone::jinja
