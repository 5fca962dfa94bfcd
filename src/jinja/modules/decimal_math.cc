#include <algorithm>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/limits.h"
#include "jinja/modules/decimal.h"
#include "jinja/ops.h"

namespace flowstone::jinja::decimal {
namespace {

/// Powers are worked out with this many digits, which leaves their error far below the last of the context's.
constexpr std::int64_t kPowerPrecision = 3 * kPrecision;
constexpr std::int64_t kMinExponent = -kMaxExponent - kPrecision + 1;

Error invalid(std::string_view what) { return compilation_error("invalid Decimal operation: {}", what); }

Number infinity(bool negative) { return {.negative = negative, .form = Number::Form::kInfinite}; }

/// The digits as an integer, with `zeros` more at their end.
Value coefficient(const Number& number, std::int64_t zeros = 0) {
  if (number.is_zero()) return 0;
  check_integer_bits(static_cast<std::size_t>(number.size() + zeros) * 3);
  return parse_integer(number.digits + std::string(zeros, '0'), 10);
}

Number from_coefficient(bool negative, const Value& magnitude, std::int64_t exponent) {
  return {negative, integer_digits(magnitude, 10), exponent};
}

/// Whether dropping `rest`, whose first digit is tenths of the last digit kept, adds one to that digit.
bool rounds_up(Rounding rounding, bool negative, char last, std::string_view rest) {
  const std::size_t significant = rest.find_last_not_of('0');
  if (significant == std::string_view::npos) return false;
  const int against_half = rest.substr(0, significant + 1).compare("5");
  switch (rounding) {
    case Rounding::kHalfEven:
      return against_half > 0 || (against_half == 0 && (last - '0') % 2 == 1);
    case Rounding::kHalfUp:
      return against_half >= 0;
    case Rounding::kHalfDown:
      return against_half > 0;
    case Rounding::kCeiling:
      return !negative;
    case Rounding::kFloor:
      return negative;
    case Rounding::kZeroFiveUp:
      return last == '0' || last == '5';
    default:
      return rounding == Rounding::kUp;
  }
}

void increment(std::string& digits) {
  std::size_t i = digits.size();
  while (i > 0 && digits[i - 1] == '9') digits[--i] = '0';
  if (i == 0) {
    digits.insert(0, "1");
  } else {
    ++digits[i - 1];
  }
}

Number add(Number a, Number b) {
  if (!a.is_finite() || !b.is_finite()) {
    if (a.form == b.form && a.negative != b.negative) throw invalid("infinity minus infinity");
    return a.is_finite() ? b : a;
  }
  if (a.is_zero() || (!b.is_zero() && a.adjusted() < b.adjusted())) std::swap(a, b);
  // An operand that lies wholly below the digits of the result only decides its rounding, so a nearer one will do.
  const std::int64_t floor = std::min(a.exponent, a.adjusted() - kPrecision) - 2;
  if (!a.is_zero() && b.adjusted() < floor) b = {b.negative, b.is_zero() ? "0" : "1", floor};
  const std::int64_t exponent = std::min(a.exponent, b.exponent);
  const Value sum = binary(a.negative == b.negative ? BinaryOp::kAdd : BinaryOp::kSubtract,
                           coefficient(a, a.exponent - exponent), coefficient(b, b.exponent - exponent));
  const bool negative = sum.truthy() ? a.negative != less(sum, 0) : a.negative && b.negative;
  return from_coefficient(negative, unary(UnaryOp::kAbs, sum), exponent);
}

Number multiply(const Number& a, const Number& b) {
  const bool negative = a.negative != b.negative;
  if (a.is_finite() && b.is_finite()) {
    return from_coefficient(negative, binary(BinaryOp::kMultiply, coefficient(a), coefficient(b)),
                            a.exponent + b.exponent);
  }
  if (a.is_zero() || b.is_zero()) throw invalid("zero times infinity");
  return infinity(negative);
}

/// An exact result moves towards its ideal exponent. Any other gets a last digit that keeps it off a tie.
Number settle(Number result, bool exact, std::int64_t ideal_exponent) {
  if (exact) return strip_zeros(std::move(result), ideal_exponent);
  return {result.negative, result.digits + '1', result.exponent - 1};
}

/// The quotient if an operand is infinite. Throws if there is none, or the divisor is zero.
std::optional<Number> special_quotient(const Number& a, const Number& b, std::int64_t exponent_of_zero) {
  if (a.is_infinite() && b.is_infinite()) throw invalid("infinity divided by infinity");
  if (a.is_infinite()) return infinity(a.negative != b.negative);
  if (b.is_infinite()) return Number{a.negative != b.negative, "0", exponent_of_zero};
  if (b.is_zero()) throw compilation_error("division by zero");
  return std::nullopt;
}

Number divide(const Number& a, const Number& b) {
  if (const std::optional<Number> special = special_quotient(a, b, kMinExponent)) return *special;
  const std::int64_t zeros = std::max<std::int64_t>(0, kPrecision + 1 + b.size() - a.size());
  const Value dividend = coefficient(a, zeros);
  const Value divisor = coefficient(b);
  const std::int64_t ideal = a.exponent - b.exponent;
  return settle(
      from_coefficient(a.negative != b.negative, binary(BinaryOp::kFloorDivide, dividend, divisor), ideal - zeros),
      !binary(BinaryOp::kModulo, dividend, divisor).truthy(), ideal);
}

/// Unlike an integer's, a Decimal's `//` and `%` go towards zero.
Number whole_quotient(const Number& a, const Number& b) {
  if (const std::optional<Number> special = special_quotient(a, b, 0)) return *special;
  Number quotient{.negative = a.negative != b.negative};
  if (a.is_zero() || a.adjusted() < b.adjusted()) return quotient;
  const bool may_fit = a.adjusted() - b.adjusted() <= kPrecision;
  if (may_fit) {
    const std::int64_t exponent = std::min(a.exponent, b.exponent);
    quotient.digits = integer_digits(
        binary(BinaryOp::kFloorDivide, coefficient(a, a.exponent - exponent), coefficient(b, b.exponent - exponent)),
        10);
  }
  if (!may_fit || quotient.size() > kPrecision) throw invalid("the quotient has more than 28 digits");
  return quotient;
}

Number remainder(const Number& a, const Number& b) {
  if (a.is_infinite()) throw invalid("the remainder of infinity");
  if (b.is_infinite()) return a;
  Number taken = multiply(whole_quotient(a, b), b);
  taken.negative = !a.negative;
  Number rest = add(a, taken);
  rest.negative = a.negative;
  return rest;
}

Number power(const Number& base, const Number& exponent) {
  const Value whole = exponent.is_finite() && is_integral(exponent) && exponent.adjusted() < 9
                          ? to_integer(exponent, Rounding::kDown)
                          : Value();
  if (!whole.is_int()) {
    throw compilation_error("A Decimal can only be raised to a whole power below a billion, not to {}",
                            to_text(exponent))
        .hint("Convert both numbers with the float filter.");
  }
  const std::int64_t times = whole.as_int();
  Number result{.digits = "1"};
  if (times == 0 && base.is_zero()) throw invalid("zero to the power of zero");
  if (times == 0) return result;
  if (base.is_zero() || base.is_infinite()) {
    const bool negative = base.negative && times % 2 != 0;
    return base.is_zero() == (times > 0) ? Number{.negative = negative} : infinity(negative);
  }
  Number square = base;
  for (std::int64_t left = std::abs(times); left != 0; left /= 2) {
    if (left % 2 == 1) result = round_to(multiply(result, square), kPowerPrecision);
    square = round_to(multiply(square, square), kPowerPrecision);
  }
  return times > 0 ? result : divide({.digits = "1"}, result);
}

}  // namespace

int compare(const Number& a, const Number& b) {
  const auto sign = [](const Number& number) { return number.is_zero() ? 0 : number.negative ? -1 : 1; };
  if (sign(a) != sign(b) || sign(a) == 0) return std::clamp(sign(a) - sign(b), -1, 1);
  const auto scale = [](const Number& number) { return number.is_finite() ? number.adjusted() : INT64_MAX; };
  if (scale(a) != scale(b)) return scale(a) < scale(b) ? -sign(a) : sign(a);
  const auto significant = [](std::string_view digits) { return digits.substr(0, digits.find_last_not_of('0') + 1); };
  return sign(a) * std::clamp(significant(a.digits).compare(significant(b.digits)), -1, 1);
}

bool is_integral(const Number& number) { return strip_zeros(number, 0).exponent >= 0; }

Number rescale(Number number, std::int64_t exponent, Rounding rounding) {
  const std::int64_t dropped = exponent - std::exchange(number.exponent, exponent);
  if (number.is_zero()) return number;
  if (dropped <= 0) {
    check_string_size(static_cast<std::size_t>(number.size() - dropped));
    number.digits.append(-dropped, '0');
    return number;
  }
  const std::int64_t kept = number.size() - dropped;
  const std::string rest = kept < 0 ? "01" : number.digits.substr(kept);
  number.digits = kept <= 0 ? "0" : number.digits.substr(0, kept);
  if (rounds_up(rounding, number.negative, number.digits.back(), rest)) increment(number.digits);
  return number;
}

Number round_to(Number number, std::int64_t precision) {
  // A carry out of the first digit takes a second pass, which drops a zero.
  while (number.size() > precision) number = rescale(number, number.exponent + number.size() - precision);
  return number;
}

Number strip_zeros(Number number, std::int64_t ceiling) {
  if (number.is_zero()) return {number.negative, "0", std::max(number.exponent, ceiling)};
  for (; number.exponent < ceiling && number.digits.size() > 1 && number.digits.back() == '0'; ++number.exponent)
    number.digits.pop_back();
  return number;
}

Number fit(Number number) {
  if (!number.is_finite()) return number;
  if (number.is_zero()) return {number.negative, "0", std::clamp(number.exponent, kMinExponent, kMaxExponent)};
  if (number.exponent < kMinExponent && number.adjusted() < -kMaxExponent) number = rescale(number, kMinExponent);
  number = round_to(std::move(number), kPrecision);
  if (number.adjusted() > kMaxExponent) throw compilation_error("the result is too large for a Decimal");
  return number;
}

Number quantize(const Number& number, std::int64_t exponent, Rounding rounding) {
  if (number.is_nan()) return number;
  if (number.is_finite() && exponent >= kMinExponent && exponent <= kMaxExponent) {
    Number result = rescale(number, exponent, rounding);
    if (result.size() <= kPrecision) return result;
  }
  throw invalid(fmt::format("{} does not fit in 28 digits with the exponent {}", to_text(number), exponent));
}

Value to_integer(const Number& number, Rounding rounding) {
  if (!number.is_finite())
    throw compilation_error("cannot convert {} to integer", number.is_nan() ? "NaN" : "Infinity");
  const Value magnitude =
      number.exponent >= 0 ? coefficient(number, number.exponent) : coefficient(rescale(number, 0, rounding));
  return number.negative ? unary(UnaryOp::kNegate, magnitude) : magnitude;
}

Number arithmetic(BinaryOp op, const Number& a, const Number& b) {
  if (a.is_nan() || b.is_nan()) return a.is_nan() ? a : b;
  switch (op) {
    case BinaryOp::kAdd:
      return fit(add(a, b));
    case BinaryOp::kSubtract:
      return fit(add(a, {!b.negative, b.digits, b.exponent, b.form}));
    case BinaryOp::kMultiply:
      return fit(multiply(a, b));
    case BinaryOp::kDivide:
      return fit(divide(a, b));
    case BinaryOp::kFloorDivide:
      return whole_quotient(a, b);
    case BinaryOp::kModulo:
      return fit(remainder(a, b));
    default:
      return fit(power(a, b));
  }
}

Number square_root(const Number& number) {
  if (number.negative && !number.is_zero() && !number.is_nan()) throw invalid("the square root of a negative number");
  if (!number.is_finite()) return number;
  const std::int64_t odd = number.exponent % 2 != 0 ? 1 : 0;
  const std::int64_t ideal = (number.exponent - odd) / 2;
  if (number.is_zero()) return fit({number.negative, "0", ideal});
  // Newton's method on integers, from above.
  const Value square = coefficient(number, 2 * kPrecision + odd);
  Value root = binary(BinaryOp::kPower, 10, number.size() / 2 + kPrecision + 2);
  for (;;) {
    Value next =
        binary(BinaryOp::kFloorDivide, binary(BinaryOp::kAdd, root, binary(BinaryOp::kFloorDivide, square, root)), 2);
    if (!less(next, root)) break;
    root = std::move(next);
  }
  return fit(settle(from_coefficient(false, root, ideal - kPrecision),
                    equal(binary(BinaryOp::kMultiply, root, root), square), ideal));
}

}  // namespace flowstone::jinja::decimal
