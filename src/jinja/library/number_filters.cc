#include <cmath>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/library/arguments.h"
#include "jinja/library/numbers.h"
#include "jinja/library/tables.h"
#include "jinja/modules.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

/// No double has a significant digit further than this from the point.
constexpr std::int64_t kFloatPlaces = 330;

Value absolute(const Value& self, const Args& args) {
  args.expect_none("abs");
  return unary(UnaryOp::kAbs, self);
}

Value to_int(const Value& self, const Args& args) {
  const auto [fallback, base] = args.bind("int", {"default", "base"}, 0);
  expect_defined(self);
  if (self.is_string()) {
    Value integer = read_integer(self.as_string(), base.is_int() ? base.as_int() : 10);
    if (!integer.is_absent()) return integer;
    const auto real = read_float(self.as_string());
    return real && std::isfinite(*real) ? integer_from_double(*real) : value_or(fallback, 0);
  }
  const bool nan = !is_integer(self) && std::isnan(float_of(self).value_or(0));
  return value_or(nan ? Value::absent() : integer_of(self), value_or(fallback, 0));
}

Value to_float(const Value& self, const Args& args) {
  const auto [fallback] = args.bind("float", {"default"}, 0);
  expect_defined(self);
  const auto number = float_of(self);
  return number ? *number : value_or(fallback, 0.0);
}

Value power_of_ten(const Value& exponent) { return binary(BinaryOp::kPower, 10, exponent); }

/// To the nearest multiple of `unit`, or the even one of two.
Value nearest_multiple(const Value& integer, const Value& unit) {
  const Value remainder = binary(BinaryOp::kModulo, integer, unit);
  Value below = binary(BinaryOp::kSubtract, integer, remainder);
  const Value twice = binary(BinaryOp::kMultiply, remainder, 2);
  const bool odd = binary(BinaryOp::kModulo, binary(BinaryOp::kFloorDivide, below, unit), 2).truthy();
  return less(unit, twice) || (odd && equal(unit, twice)) ? binary(BinaryOp::kAdd, below, unit) : below;
}

double round_float(double number, std::int64_t places) {
  if (!std::isfinite(number) || places > kFloatPlaces) return number;
  if (places >= 0) return std::copysign(std::strtod(float_digits(number, 'f', places).c_str(), nullptr), number);
  // Counted in halves, with any fraction as one half: that is exact enough to tell a tie from what lies beside it.
  const double magnitude = std::fabs(number);
  const Value halves =
      binary(BinaryOp::kAdd, integer_from_double(std::floor(magnitude)), integer_from_double(std::ceil(magnitude)));
  const Value unit = binary(BinaryOp::kMultiply, power_of_ten(-std::max(places, -kFloatPlaces)), 2);
  return std::copysign(binary(BinaryOp::kDivide, nearest_multiple(halves, unit), 2).as_float(), number);
}

Value round_to_even(const Value& number, std::int64_t places) {
  if (number.is_float()) return round_float(number.as_float(), places);
  if (is_decimal(number)) return round_decimal(number, places);
  if (places >= 0) return integer_of(number);
  return nearest_multiple(integer_of(number), power_of_ten(unary(UnaryOp::kNegate, places)));
}

Value round_towards(const Value& number, const Value& places, bool up) {
  const Value scale = power_of_ten(places);
  Value scaled = binary(BinaryOp::kMultiply, number, scale);
  if (is_decimal(scaled)) scaled = up ? ceil_decimal(scaled) : floor_decimal(scaled);
  if (scaled.is_float())
    scaled = integer_from_double(up ? std::ceil(scaled.as_float()) : std::floor(scaled.as_float()));
  return binary(BinaryOp::kDivide, scaled, scale);
}

Value round(const Value& self, const Args& args) {
  const auto [precision, given] = args.bind("round", {"precision", "method"}, 0);
  const std::string_view method = text_or(given, "common", "the method of rounding");
  expect_defined(self);
  if (!self.is_float() && !self.is_bool() && !is_integer(self) && !is_decimal(self)) {
    throw compilation_error("round() needs a number, not '{}'", type_name(self));
  }
  if (method == "ceil" || method == "floor") return round_towards(self, value_or(precision, 0), method == "ceil");
  if (method != "common") throw compilation_error("round(): method must be common, ceil or floor");
  if (precision.is_none()) return integer_of(round_to_even(self, 0));
  return round_to_even(self, int_or(precision, 0, "the precision"));
}

Value filesizeformat(const Value& self, const Args& args) {
  const auto [powers_of_two] = args.bind("filesizeformat", {"binary"}, 0);
  expect_defined(self);
  const auto bytes = float_of(self);
  if (!bytes) throw compilation_error("filesizeformat() needs a number, not {}", repr(self));
  const bool two = powers_of_two.truthy();
  const double base = two ? 1024 : 1000;
  if (*bytes < base) return fmt::format("{} Byte{}", to_string(integer_from_double(*bytes)), *bytes == 1 ? "" : "s");
  const std::string_view prefixes = two ? "KMGTPEZY" : "kMGTPEZY";
  std::size_t step = 0;
  long double next_unit = base * base;  // Exact even for 10 ** 24.
  for (; step + 1 < prefixes.size() && !(*bytes < next_unit); ++step) next_unit *= base;
  return fmt::format("{} {}{}", float_digits(base * *bytes / static_cast<double>(next_unit), 'f', 1), prefixes[step],
                     two ? "iB" : "B");
}

}  // namespace

Builtins number_filters() {
  static constexpr std::array kTable{builtin<absolute>("abs"), builtin<to_int>("int"), builtin<to_float>("float"),
                                     builtin<round>("round"), builtin<filesizeformat>("filesizeformat")};
  return kTable;
}

}  // namespace flowstone::jinja
