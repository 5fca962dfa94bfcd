// Python's `Decimal` as a value of templates.
#include "jinja/modules/decimal.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "jinja/bigint.h"
#include "jinja/limits.h"
#include "jinja/modules.h"
#include "jinja/modules/module.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

using decimal::Number;
using decimal::Rounding;

class Decimal final : public Object {
 public:
  explicit Decimal(Number number) : number(std::move(number)) {}

  std::string_view type_name() const override { return "decimal.Decimal"; }
  std::string repr() const override { return fmt::format("Decimal('{}')", str()); }
  std::string str() const override { return decimal::to_text(number); }
  std::optional<std::string> format(std::string_view spec) const override { return decimal::format(number, spec); }
  bool truthy() const override { return !number.is_zero(); }
  Method method(std::string_view name) const override;
  Value attribute(std::string_view name) const override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override;
  std::optional<int> compare(const Value& other) const override;
  Value binary(BinaryOp op, const Value& other, bool reflected) const override;
  Value unary(UnaryOp op) const override;
  std::optional<double> to_float() const override { return decimal::to_double(number); }
  Value to_int() const override { return decimal::to_integer(number, Rounding::kDown); }

  const Number number;
};

Value wrap(Number number) { return Value::make<Decimal>(std::move(number)); }
const Number& number_of(const Value& self) { return static_cast<const Decimal&>(self.as_object()).number; }

/// What a Decimal does arithmetic with: a Decimal, an integer or a bool.
std::optional<Number> operand(const Value& value) {
  if (is_decimal(value)) return number_of(value);
  if (is_integer(value) || value.is_bool()) return decimal::parse(integer_digits(value, 10));
  return std::nullopt;
}

std::optional<Number> comparand(const Value& value) {
  return value.is_float() ? decimal::from_double(value.as_float()) : operand(value);
}

Number expect_operand(const Value& value) {
  expect_defined(value);
  if (std::optional<Number> number = operand(value)) return *std::move(number);
  throw compilation_error("conversion from {} to Decimal is not supported", type_name(value));
}

Rounding expect_rounding(const Value& name) {
  static const Strings names = {"ROUND_HALF_EVEN", "ROUND_HALF_UP", "ROUND_HALF_DOWN", "ROUND_UP",
                                "ROUND_DOWN",      "ROUND_CEILING", "ROUND_FLOOR",     "ROUND_05UP"};
  if (!given(name)) return Rounding::kHalfEven;
  const auto found = std::ranges::find(names, expect_string(name, "rounding"));
  if (found == names.end()) throw compilation_error("valid values for rounding are: {}", join(names, ", "));
  return static_cast<Rounding>(found - names.begin());
}

Number with_sign(Number number, bool negative) {
  number.negative = negative;
  return number;
}

template <Value (*kCompute)(const Number&)>
Value of_one(Vm& /*vm*/, const Value& self, const Args& args) {
  args.expect_none("Decimal method");
  return kCompute(number_of(self));
}

template <Value (*kCompute)(const Number&, const Number&)>
Value of_two(Vm& /*vm*/, const Value& self, const Args& args) {
  return kCompute(number_of(self), expect_operand(args.bind("Decimal method", {"other"})[0]));
}

Value is_finite(const Number& self) { return self.is_finite(); }
Value is_infinite(const Number& self) { return self.is_infinite(); }
Value is_nan(const Number& self) { return self.is_nan(); }
Value is_zero(const Number& self) { return self.is_zero(); }
Value is_signed(const Number& self) { return self.negative; }
Value adjusted(const Number& self) { return self.adjusted(); }
Value copy_abs(const Number& self) { return wrap(with_sign(self, false)); }
Value copy_negate(const Number& self) { return wrap(with_sign(self, !self.negative)); }
Value copy_sign(const Number& self, const Number& other) { return wrap(with_sign(self, other.negative)); }
Value square_root(const Number& self) { return wrap(decimal::square_root(self)); }

Value normalize(const Number& self) {
  const Number rounded = decimal::fit(self);
  return wrap(rounded.is_zero() ? Number{.negative = self.negative}
                                : decimal::strip_zeros(rounded, decimal::kMaxExponent));
}

Value as_tuple(const Number& self) {
  static constexpr std::string_view kFields[] = {"sign", "digits", "exponent"};
  Values digits;
  for (const char digit : self.is_nan() ? std::string() : self.digits) digits.emplace_back(digit - '0');
  const Value exponent = self.is_finite() ? Value(self.exponent) : Value(self.is_nan() ? "n" : "F");
  return make_record("DecimalTuple", kFields, {self.negative ? 1 : 0, Value::tuple(std::move(digits)), exponent});
}

Value as_integer_ratio(const Number& self) {
  const std::int64_t places = std::max<std::int64_t>(-self.exponent, 0);
  const Value above =
      decimal::to_integer({self.negative, self.digits, self.exponent + places, self.form}, Rounding::kDown);
  const Value below = binary(BinaryOp::kPower, 10, places);
  Value divisor = below;
  for (Value rest = unary(UnaryOp::kAbs, above); rest.truthy();) {
    divisor = std::exchange(rest, binary(BinaryOp::kModulo, divisor, rest));
  }
  return Value::tuple({binary(BinaryOp::kFloorDivide, above, divisor), binary(BinaryOp::kFloorDivide, below, divisor)});
}

Value three_way(const Number& self, const Number& other) {
  if (self.is_nan() || other.is_nan()) return wrap(self.is_nan() ? self : other);
  return make_decimal(std::to_string(decimal::compare(self, other)));
}

/// `max` for a `kWanted` of 1 and `min` for -1. Equal values are ordered by sign and then by exponent.
template <int kWanted>
Value extreme(const Number& self, const Number& other) {
  if (self.is_nan() || other.is_nan()) return wrap(decimal::fit(other.is_nan() ? self : other));
  int order = decimal::compare(self, other);
  if (order == 0) order = (self.negative != other.negative || self.exponent > other.exponent) != self.negative ? 1 : -1;
  return wrap(decimal::fit(order == kWanted ? self : other));
}

Value scaleb(const Number& self, const Number& places) {
  if (self.is_nan() || places.is_nan()) return wrap(self.is_nan() ? self : places);
  if (places.exponent != 0 || places.size() > 7) throw compilation_error("scaleb() needs a small integer");
  if (!self.is_finite()) return wrap(self);
  return wrap(decimal::fit(
      {self.negative, self.digits, self.exponent + decimal::to_integer(places, Rounding::kDown).as_int()}));
}

Value quantize(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [exp, rounding] = args.bind("quantize", {"exp", "rounding"}, 1);
  const Number model = expect_operand(exp);
  if (model.is_finite()) return wrap(decimal::quantize(number_of(self), model.exponent, expect_rounding(rounding)));
  if (!number_of(self).is_nan() && model.is_nan()) return exp;
  if (number_of(self).is_finite()) throw compilation_error("invalid Decimal operation: quantize to infinity");
  return self;
}

Value to_integral(Vm& /*vm*/, const Value& self, const Args& args) {
  const Rounding rounding = expect_rounding(args.bind("to_integral_value", {"rounding"}, 0)[0]);
  return number_of(self).exponent >= 0 ? self : wrap(decimal::rescale(number_of(self), 0, rounding));
}

Value from_float(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [value] = args.bind("from_float", {"f"});
  return wrap(value.is_float() ? decimal::from_double(value.as_float()) : expect_operand(value));
}

constexpr NamedMethod kMethods[] = {
    {"normalize", of_one<normalize>},
    {"as_tuple", of_one<as_tuple>},
    {"quantize", quantize},
    {"to_integral", to_integral},
    {"to_integral_value", to_integral},
    {"to_integral_exact", to_integral},
    {"as_integer_ratio", of_one<as_integer_ratio>},
    {"adjusted", of_one<adjusted>},
    {"is_finite", of_one<is_finite>},
    {"is_infinite", of_one<is_infinite>},
    {"is_nan", of_one<is_nan>},
    {"is_zero", of_one<is_zero>},
    {"is_signed", of_one<is_signed>},
    {"copy_abs", of_one<copy_abs>},
    {"copy_negate", of_one<copy_negate>},
    {"copy_sign", of_two<copy_sign>},
    {"sqrt", of_one<square_root>},
    {"compare", of_two<three_way>},
    {"max", of_two<extreme<1>>},
    {"min", of_two<extreme<-1>>},
    {"scaleb", of_two<scaleb>},
    {"from_float", from_float},
};

Method Decimal::method(std::string_view name) const { return find_method(kMethods, name); }

Value Decimal::attribute(std::string_view name) const {
  if (name == "real") return Value::share(*this);
  return name == "imag" ? wrap({}) : Value::absent();
}

bool Decimal::equals(const Value& other) const {
  const std::optional<Number> that = comparand(other);
  return that && !that->is_nan() && !number.is_nan() && decimal::compare(number, *that) == 0;
}

std::size_t Decimal::hash() const {
  // A digit takes under 10/3 bits.
  const bool equals_an_integer = number.is_finite() && decimal::is_integral(number) &&
                                 number.adjusted() < static_cast<std::int64_t>(kMaxIntegerBits * 3 / 10);
  return jinja::hash(equals_an_integer ? to_int() : Value(decimal::to_double(number)));
}

std::optional<int> Decimal::compare(const Value& other) const {
  const std::optional<Number> that = comparand(other);
  if (!that) return std::nullopt;
  if (that->is_nan() || number.is_nan()) throw compilation_error("invalid Decimal operation: NaN has no order");
  return decimal::compare(number, *that);
}

Value Decimal::binary(BinaryOp op, const Value& other, bool reflected) const {
  const std::optional<Number> that = operand(other);
  if (!that) return Value::absent();
  return wrap(reflected ? decimal::arithmetic(op, *that, number) : decimal::arithmetic(op, number, *that));
}

Value Decimal::unary(UnaryOp op) const {
  if (number.is_nan()) return Value::share(*this);
  const bool negative = op != UnaryOp::kAbs && !number.is_zero() && number.negative != (op == UnaryOp::kNegate);
  return wrap(decimal::fit(with_sign(number, negative)));
}

}  // namespace

Value make_decimal(std::string_view text) {
  if (std::optional<Number> number = decimal::parse(text)) return wrap(*std::move(number));
  throw compilation_error("{} is not a decimal number", repr(text));
}

bool is_decimal(const Value& value) { return value.as<Decimal>() != nullptr; }

Value round_decimal(const Value& decimal, std::int64_t places) {
  return wrap(decimal::quantize(number_of(decimal), -std::max(places, -INT64_MAX), Rounding::kHalfEven));
}

Value floor_decimal(const Value& decimal) { return decimal::to_integer(number_of(decimal), Rounding::kFloor); }

Value ceil_decimal(const Value& decimal) { return decimal::to_integer(number_of(decimal), Rounding::kCeiling); }

}  // namespace flowstone::jinja
