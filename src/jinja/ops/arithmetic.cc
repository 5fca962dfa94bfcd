#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/builtins.h"
#include "jinja/library/markup.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

constexpr std::array<std::string_view, 7> kSymbols = {"+", "-", "*", "/", "//", "%", "**"};

bool is_small(const Value& value) { return value.is_int() || value.is_bool(); }
bool is_whole(const Value& value) { return is_small(value) || is_integer(value); }
bool is_sequence(const Value& value) { return value.is_string() || value.is_list_or_tuple(); }
bool divides(BinaryOp op) { return op == BinaryOp::kDivide || op == BinaryOp::kFloorDivide || op == BinaryOp::kModulo; }

/// Absent if the result needs more than 64 bits, or more care than a machine instruction gives.
Value small_arithmetic(BinaryOp op, std::int64_t a, std::int64_t b) {
  constexpr std::int64_t kExact = std::int64_t{1} << std::numeric_limits<double>::digits;
  std::int64_t result = 0;
  switch (op) {
    case BinaryOp::kAdd:
      return __builtin_add_overflow(a, b, &result) ? Value::absent() : result;
    case BinaryOp::kSubtract:
      return __builtin_sub_overflow(a, b, &result) ? Value::absent() : result;
    case BinaryOp::kMultiply:
      return __builtin_mul_overflow(a, b, &result) ? Value::absent() : result;
    case BinaryOp::kDivide:
      if (std::min(a, b) < -kExact || std::max(a, b) > kExact) break;
      return static_cast<double>(a) / static_cast<double>(b);
    case BinaryOp::kFloorDivide:
    case BinaryOp::kModulo: {
      if (b == -1) break;
      const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
      return op == BinaryOp::kModulo ? a % b + (rounded_up ? b : 0) : a / b - (rounded_up ? 1 : 0);
    }
    case BinaryOp::kPower:
      break;
  }
  return Value::absent();
}

/// The remainder takes the sign of the divisor.
double float_modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

/// Consistent with the remainder, which `floor(a / b)` is not: 1 // 0.1 is 9.
double float_floor_quotient(double a, double b) {
  const double rest = std::fmod(a, b);
  const double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  return quotient == 0 ? std::copysign(0.0, a / b) : std::round(quotient);
}

double float_power(double a, double b) {
  const bool finite = std::isfinite(a) && std::isfinite(b);
  if (finite && a == 0 && b < 0) throw compilation_error("0.0 cannot be raised to a negative power");
  const double result = std::pow(a, b);
  if (finite && std::isnan(result)) throw compilation_error("The result is a complex number, which is not supported");
  if (finite && std::isinf(result)) throw compilation_error("Numerical result out of range");
  return result;
}

double float_arithmetic(BinaryOp op, double a, double b) {
  switch (op) {
    case BinaryOp::kAdd:
      return a + b;
    case BinaryOp::kSubtract:
      return a - b;
    case BinaryOp::kMultiply:
      return a * b;
    case BinaryOp::kDivide:
      return a / b;
    case BinaryOp::kFloorDivide:
      return float_floor_quotient(a, b);
    case BinaryOp::kModulo:
      return float_modulo(a, b);
    case BinaryOp::kPower:
      break;
  }
  return float_power(a, b);
}

Value number_arithmetic(BinaryOp op, const Value& a, const Value& b) {
  if (divides(op) && !b.truthy()) throw compilation_error("division by zero");
  if (a.is_float() || b.is_float() || (op == BinaryOp::kPower && less(b, 0))) {
    return float_arithmetic(op, expect_number(a, "operand"), expect_number(b, "operand"));
  }
  Value result = is_small(a) && is_small(b) ? small_arithmetic(op, a.as_int(), b.as_int()) : Value::absent();
  return result.is_absent() ? integer_arithmetic(op, a, b) : result;
}

Value like(const Value& sequence, Values items) {
  return sequence.is_list() ? Value::list(std::move(items)) : Value::tuple(std::move(items));
}

Value concatenate(const Value& a, const Value& b) {
  if (a.is_string()) {
    std::string text;
    check_string_size(a.as_text().size + b.as_text().size);
    text.reserve(a.as_text().size + b.as_text().size);
    return text.append(a.as_string()).append(b.as_string());
  }
  Values items;
  check_item_count(a.as_list().size() + b.as_list().size());
  items.reserve(a.as_list().size() + b.as_list().size());
  for (const Value* part : {&a, &b}) items.insert(items.end(), part->as_list().begin(), part->as_list().end());
  return like(a, std::move(items));
}

template <typename Result, typename Part>
Result repeated(const Part& part, std::size_t times, void (*check_size)(std::size_t)) {
  const std::size_t size = saturating_product(part.size(), times);
  check_size(size);
  Result result;
  result.reserve(size);
  while (result.size() < size) result.insert(result.end(), part.begin(), part.end());
  return result;
}

Value repeat(const Value& sequence, const Value& count) {
  const std::size_t times = std::max<std::int64_t>(expect_int(count, "the number of repetitions"), 0);
  if (sequence.is_string()) return repeated<std::string>(sequence.as_string(), times, check_string_size);
  return like(sequence, repeated<Values>(sequence.as_list(), times, check_item_count));
}

}  // namespace

Value binary(BinaryOp op, const Value& a, const Value& b) {
  if ((a.is_float() || is_whole(a)) && (b.is_float() || is_whole(b))) return number_arithmetic(op, a, b);
  if (a.is_markup() || (b.is_markup() && op != BinaryOp::kModulo)) return markup_binary(op, a, b);
  if (op == BinaryOp::kAdd && is_sequence(a) && a.kind() == b.kind()) return concatenate(a, b);
  if (op == BinaryOp::kModulo && a.is_string()) return percent_format(a.as_string(), b);
  if (op == BinaryOp::kMultiply && is_sequence(a) && is_whole(b)) return repeat(a, b);
  if (op == BinaryOp::kMultiply && is_whole(a) && is_sequence(b)) return repeat(b, a);

  expect_defined(a);
  Value result = a.is_object() ? a.as_object().binary(op, b, false) : Value::absent();
  if (result.is_absent() && b.is_object()) result = b.as_object().binary(op, a, true);
  if (!result.is_absent()) return result;
  expect_defined(b);
  if (op == BinaryOp::kAdd && is_sequence(a)) {
    throw compilation_error("can only concatenate {0} (not \"{1}\") to {0}", type_name(a), type_name(b))
        .hint(a.is_string() ? "Use ~ to join values of any type as text." : "");
  }
  throw compilation_error("unsupported operand type(s) for {}: '{}' and '{}'", kSymbols[static_cast<std::size_t>(op)],
                          type_name(a), type_name(b));
}

Value unary(UnaryOp op, const Value& value) {
  if (is_small(value)) {
    const bool flips = op == UnaryOp::kNegate || (op == UnaryOp::kAbs && value.as_int() < 0);
    return flips ? number_arithmetic(BinaryOp::kSubtract, 0, value) : value.as_int();
  }
  if (value.is_float()) {
    const double number = value.as_float();
    return op == UnaryOp::kNegate ? -number : op == UnaryOp::kAbs ? std::fabs(number) : number;
  }
  expect_defined(value);
  Value result = value.is_object() ? value.as_object().unary(op) : Value::absent();
  if (!result.is_absent()) return result;
  const std::string_view name = op == UnaryOp::kNegate ? "unary -" : op == UnaryOp::kPlus ? "unary +" : "abs()";
  throw compilation_error("bad operand type for {}: '{}'", name, type_name(value));
}

}  // namespace flowstone::jinja
