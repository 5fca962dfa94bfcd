#include "jinja/bigint.h"

#include <openssl/bn.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <memory>

#include "base/error.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

static_assert(sizeof(BN_ULONG) == sizeof(std::uint64_t));

constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyz";
constexpr int kMantissaBits = std::numeric_limits<double>::digits;

using Number = std::unique_ptr<BIGNUM, decltype(&BN_free)>;
using Scratch = std::unique_ptr<BN_CTX, decltype(&BN_CTX_free)>;

Number zero() { return {BN_new(), BN_free}; }
bool is_negative(const Number& number) { return BN_is_negative(number.get()) != 0; }

/// `number * 2**exponent`, correctly rounded; infinite if too large.
double scaled_double(const Number& number, int exponent) {
  char* hex = BN_bn2hex(number.get());
  const bool negative = is_negative(number);
  const std::string text = fmt::format("{}0x{}p{}", negative ? "-" : "", hex + (negative ? 1 : 0), exponent);
  OPENSSL_free(hex);
  return std::strtod(text.c_str(), nullptr);
}

double finite(double number) {
  if (std::isinf(number)) throw compilation_error("int too large to convert to float");
  return number;
}

class BigInt final : public Object {
 public:
  explicit BigInt(Number made) : number(std::move(made)) {
    // Multiplying and dividing, which may have made it, are quadratic.
    const auto bytes = static_cast<std::size_t>(BN_num_bytes(number.get()));
    spend_work(bytes * bytes / 8);
  }

  std::string_view type_name() const override { return "int"; }
  std::string repr() const override { return integer_digits(Value::share(*this), 10); }
  bool equals(const Value& other) const override { return compare(other) == 0; }
  std::size_t hash() const override { return std::hash<double>{}(scaled_double(number, 0)); }
  std::optional<int> compare(const Value& other) const override;
  Value unary(UnaryOp op) const override;
  std::optional<double> to_float() const override { return finite(scaled_double(number, 0)); }
  Value to_int() const override { return Value::share(*this); }

  const Number number;
  const Holding holding{static_cast<std::size_t>(BN_num_bytes(number.get()))};
};

Number number_of(const Value& integer) {
  if (const auto* big = integer.as<BigInt>()) return {BN_dup(big->number.get()), BN_free};
  Number number = zero();
  const auto bits = static_cast<std::uint64_t>(integer.as_int());
  BN_set_word(number.get(), integer.as_int() < 0 ? 0 - bits : bits);
  BN_set_negative(number.get(), integer.as_int() < 0 ? 1 : 0);
  return number;
}

Value value_of(Number number) {
  check_integer_bits(BN_num_bits(number.get()));
  const std::uint64_t magnitude = BN_get_word(number.get());  // All ones if it needs more than a word.
  const std::uint64_t largest = std::uint64_t{std::numeric_limits<std::int64_t>::max()} + (is_negative(number) ? 1 : 0);
  if (magnitude > largest) return Value::make<BigInt>(std::move(number));
  return static_cast<std::int64_t>(is_negative(number) ? 0 - magnitude : magnitude);
}

std::optional<int> BigInt::compare(const Value& other) const {
  if (other.is_bool() || is_integer(other)) return BN_cmp(number.get(), number_of(other).get());
  if (!other.is_float() || std::isnan(other.as_float())) return std::nullopt;
  if (std::isinf(other.as_float())) return other.as_float() > 0 ? -1 : 1;
  // A float of this size has no fraction, and a smaller one differs anyway.
  return compare(integer_from_double(other.as_float()));
}

Value BigInt::unary(UnaryOp op) const {
  const bool flips = op == UnaryOp::kNegate || (op == UnaryOp::kAbs && is_negative(number));
  return flips ? integer_arithmetic(BinaryOp::kSubtract, 0, to_int()) : to_int();
}

double true_quotient(const Number& a, const Number& b, BN_CTX* scratch) {
  // Enough bits of the quotient that setting the lowest one for a remainder decides the rounding.
  const int shift = std::max(0, BN_num_bits(b.get()) - BN_num_bits(a.get()) + kMantissaBits + 4);
  const Number quotient = zero();
  const Number remainder = zero();
  BN_lshift(a.get(), a.get(), shift);
  BN_div(quotient.get(), remainder.get(), a.get(), b.get(), scratch);
  if (BN_is_zero(remainder.get()) == 0) BN_set_bit(quotient.get(), 0);
  const double magnitude = finite(scaled_double(quotient, -shift));
  return std::copysign(magnitude, is_negative(a) != is_negative(b) ? -1.0 : 1.0);
}

Number floor_division(BinaryOp op, const Number& a, const Number& b, BN_CTX* scratch) {
  Number quotient = zero();
  Number remainder = zero();
  BN_div(quotient.get(), remainder.get(), a.get(), b.get(), scratch);
  if (BN_is_zero(remainder.get()) == 0 && is_negative(a) != is_negative(b)) {
    BN_sub_word(quotient.get(), 1);
    BN_add(remainder.get(), remainder.get(), b.get());
  }
  return op == BinaryOp::kModulo ? std::move(remainder) : std::move(quotient);
}

Number power(const Number& base, const Number& exponent, BN_CTX* scratch) {
  const std::size_t bits = std::max(BN_num_bits(base.get()), 1);
  check_integer_bits(saturating_product(bits - 1, BN_get_word(exponent.get())));
  Number result = zero();
  BN_exp(result.get(), base.get(), exponent.get(), scratch);
  return result;
}

}  // namespace

Value parse_integer(std::string_view digits, int base) {
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  if (digits.empty() || digits.front() == '-') return Value::absent();
  std::int64_t small = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), small, base);
  if (end != digits.end()) return Value::absent();
  if (failure == std::errc{}) return negative ? -small : small;

  Number number = zero();
  for (const char& digit : digits) {
    BN_ULONG worth = 0;
    std::from_chars(&digit, &digit + 1, worth, base);
    BN_mul_word(number.get(), base);
    BN_add_word(number.get(), worth);
    check_integer_bits(BN_num_bits(number.get()));
  }
  BN_set_negative(number.get(), negative ? 1 : 0);
  return value_of(std::move(number));
}

Value integer_from_double(double number) {
  if (std::isnan(number)) throw compilation_error("cannot convert float NaN to integer");
  if (std::isinf(number)) throw compilation_error("cannot convert float infinity to integer");
  if (std::fabs(number) < 0x1p63) return static_cast<std::int64_t>(number);
  int exponent = 0;
  const double fraction = std::frexp(number, &exponent);
  Number whole = number_of(static_cast<std::int64_t>(std::ldexp(fraction, kMantissaBits)));
  BN_lshift(whole.get(), whole.get(), exponent - kMantissaBits);
  return value_of(std::move(whole));
}

bool is_integer(const Value& value) { return value.is_int() || value.as<BigInt>() != nullptr; }

std::string integer_digits(const Value& integer, int base) {
  if (!integer.is_object()) {
    std::array<char, 65> text{};
    return {text.begin(), std::to_chars(text.begin(), text.end(), integer.as_int(), base).ptr};
  }
  const Number rest = number_of(integer);
  const bool negative = is_negative(rest);
  std::string text;
  while (BN_is_zero(rest.get()) == 0) text += kDigits[BN_div_word(rest.get(), base)];
  if (negative) text += '-';
  std::ranges::reverse(text);
  return text;
}

Value integer_arithmetic(BinaryOp op, const Value& a, const Value& b) {
  const Scratch scratch(BN_CTX_new(), BN_CTX_free);
  Number left = number_of(a);
  const Number right = number_of(b);
  switch (op) {
    case BinaryOp::kAdd:
      BN_add(left.get(), left.get(), right.get());
      break;
    case BinaryOp::kSubtract:
      BN_sub(left.get(), left.get(), right.get());
      break;
    case BinaryOp::kMultiply:
      BN_mul(left.get(), left.get(), right.get(), scratch.get());
      break;
    case BinaryOp::kDivide:
      return true_quotient(left, right, scratch.get());
    case BinaryOp::kFloorDivide:
    case BinaryOp::kModulo:
      return value_of(floor_division(op, left, right, scratch.get()));
    case BinaryOp::kPower:
      return value_of(power(left, right, scratch.get()));
  }
  return value_of(std::move(left));
}

}  // namespace flowstone::jinja
