#include <bit>
#include <cmath>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/library/tables.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

constexpr int kFractionBits = 52;

std::uint64_t magnitude(const Value& integer) {
  const auto bits = static_cast<std::uint64_t>(integer.as_int());
  return integer.as_int() < 0 ? -bits : bits;
}

Value bit_length(const Value& self, const Args& args) {
  args.expect_none("bit_length");
  return std::bit_width(magnitude(self));
}

Value bit_count(const Value& self, const Args& args) {
  args.expect_none("bit_count");
  return std::popcount(magnitude(self));
}

Value conjugate(const Value& self, const Args& args) {
  args.expect_none("conjugate");
  return self.is_float() ? self : self.as_int();
}

Value is_whole(const Value& self, const Args& args) {
  args.expect_none("is_integer");
  return !self.is_float() || (std::isfinite(self.as_float()) && std::trunc(self.as_float()) == self.as_float());
}

Value as_integer_ratio(const Value& self, const Args& args) {
  args.expect_none("as_integer_ratio");
  if (!self.is_float()) return Value::tuple({self.as_int(), 1});
  double numerator = self.as_float();
  int halvings = 0;
  for (; std::isfinite(numerator) && std::trunc(numerator) != numerator; ++halvings) numerator *= 2;
  return Value::tuple({integer_from_double(numerator), binary(BinaryOp::kPower, 2, halvings)});
}

Value hex(const Value& self, const Args& args) {
  args.expect_none("hex");
  const double number = self.as_float();
  if (!std::isfinite(number)) return float_repr(number);
  const std::string_view sign = std::signbit(number) ? "-" : "";
  if (number == 0) return fmt::format("{}0x0.0p+0", sign);
  const std::uint64_t fraction = std::bit_cast<std::uint64_t>(number) % (std::uint64_t{1} << kFractionBits);
  const bool normal = std::isnormal(number);
  return fmt::format("{}0x{:d}.{:013x}p{:+}", sign, normal, fraction, normal ? std::ilogb(number) : -1022);
}

}  // namespace

Builtins int_methods() {
  static constexpr std::array kTable{builtin<bit_length>("bit_length"), builtin<bit_count>("bit_count"),
                                     builtin<conjugate>("conjugate"), builtin<is_whole>("is_integer"),
                                     builtin<as_integer_ratio>("as_integer_ratio")};
  return kTable;
}

Builtins float_methods() {
  static constexpr std::array kTable{builtin<conjugate>("conjugate"), builtin<is_whole>("is_integer"),
                                     builtin<as_integer_ratio>("as_integer_ratio"), builtin<hex>("hex")};
  return kTable;
}

}  // namespace flowstone::jinja
