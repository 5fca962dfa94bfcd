#include "jinja/modules/duration.h"

#include <fmt/format.h>

#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "jinja/bigint.h"
#include "jinja/modules.h"
#include "jinja/modules/calendar.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

using calendar::floor_divide;
using calendar::floor_modulo;
using calendar::kDay;
using calendar::kSecond;

constexpr std::int64_t kMaxDays = 999'999'999;

Error too_long() { return compilation_error("a timedelta must be within {} days of zero", kMaxDays); }

struct Parts {
  explicit Parts(Micros length)
      : days(static_cast<std::int64_t>(floor_divide<Micros>(length, kDay))),
        seconds(static_cast<std::int64_t>(floor_modulo<Micros>(length, kDay) / kSecond)),
        microseconds(static_cast<std::int64_t>(floor_modulo<Micros>(length, kSecond))) {}
  std::int64_t days, seconds, microseconds;
};

Value to_integer(Micros length) {
  const auto narrow = static_cast<std::int64_t>(length);
  return narrow == length ? Value(narrow) : parse_integer(fmt::to_string(length), 10);
}

Micros from_integer(const Value& integer) {
  if (!integer.is_object()) return integer.as_int();
  const Value days = binary(BinaryOp::kFloorDivide, integer, kDay);
  if (!days.is_int()) throw too_long();
  return Micros{days.as_int()} * kDay + binary(BinaryOp::kModulo, integer, kDay).as_int();
}

struct Ratio {
  Value above, below;
};

Ratio exact_ratio(const Value& number) {
  if (!number.is_float()) return {number, 1};
  int exponent = 0;
  const Value mantissa = integer_from_double(std::ldexp(std::frexp(number.as_float(), &exponent), 53));
  const Value scale = binary(BinaryOp::kPower, 2, std::abs(exponent - 53));
  return exponent >= 53 ? Ratio{binary(BinaryOp::kMultiply, mantissa, scale), 1} : Ratio{mantissa, scale};
}

/// `length * above / below`, with a half going to the even microsecond.
Value scaled(Micros length, const Value& above, const Value& below) {
  const Value product = binary(BinaryOp::kMultiply, to_integer(length), above);
  const Micros floor = from_integer(binary(BinaryOp::kFloorDivide, product, below));
  const Value twice_rest =
      unary(UnaryOp::kAbs, binary(BinaryOp::kMultiply, binary(BinaryOp::kModulo, product, below), 2));
  const Value whole = unary(UnaryOp::kAbs, below);
  const bool up = equal(twice_rest, whole) ? floor % 2 != 0 : less(whole, twice_rest);
  return make_duration(floor + (up ? 1 : 0));
}

Value combine(BinaryOp op, Micros a, Micros b) {
  switch (op) {
    case BinaryOp::kAdd:
      return make_duration(a + b);
    case BinaryOp::kSubtract:
      return make_duration(a - b);
    case BinaryOp::kDivide:
    case BinaryOp::kFloorDivide:
      return binary(op, to_integer(a), to_integer(b));
    case BinaryOp::kModulo:
      return make_duration(from_integer(binary(op, to_integer(a), to_integer(b))));
    default:
      return Value::absent();
  }
}

Value construct(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  static constexpr std::string_view kNames[] = {"days",    "seconds", "microseconds", "milliseconds",
                                                "minutes", "hours",   "weeks"};
  static constexpr std::int64_t kUnits[] = {kDay, kSecond, 1, 1000, calendar::kMinute, calendar::kHour, 7 * kDay};
  const auto amounts = args.bind("timedelta", kNames, 0);
  Micros total = 0;
  double fraction = 0;
  for (std::size_t i = 0; i < amounts.size(); ++i) {
    Value amount = amounts[i];
    if (amount.is_absent()) continue;
    expect_defined(amount);
    if (amount.is_float()) {
      double whole = 0;
      const double part = std::modf(amount.as_float(), &whole) * static_cast<double>(kUnits[i]);
      amount = integer_from_double(whole);
      fraction += std::modf(part, &whole);
      total += static_cast<std::int64_t>(whole);
    } else if (!is_integer(amount) && !amount.is_bool()) {
      throw compilation_error("unsupported type for timedelta {} component: {}", kNames[i], type_name(amount));
    }
    total += from_integer(binary(BinaryOp::kMultiply, amount, kUnits[i]));
  }
  const auto odd = static_cast<int>(total % 2);
  return make_duration(total - odd + std::llrint(fraction + odd));
}

Value total_seconds(Vm& /*vm*/, const Value& self, const Args& args) {
  args.expect_none("total_seconds");
  return to_seconds(self.as<Duration>()->micros());
}

Method duration_method(std::string_view name) { return name == "total_seconds" ? total_seconds : nullptr; }

constexpr Member kConstants[] = {
    {"min", [] { return make_timedelta(-kMaxDays, 0); }},
    {"max", [] { return make_timedelta(kMaxDays, kDay - 1); }},
    {"resolution", [] { return make_duration(1); }},
};

}  // namespace

Duration::Duration(Micros length) : micros_(length) {
  if (length < Micros{-kMaxDays} * kDay || length >= Micros{kMaxDays + 1} * kDay) throw too_long();
}

std::string Duration::repr() const {
  Strings parts;
  for (const std::string_view name : {"days", "seconds", "microseconds"}) {
    if (const std::int64_t amount = attribute(name).as_int()) parts.push_back(fmt::format("{}={}", name, amount));
  }
  return fmt::format("datetime.timedelta({})", parts.empty() ? "0" : join(parts, ", "));
}

std::string Duration::str() const {
  const Parts parts(micros_);
  std::string text = parts.days == 0 ? "" : fmt::format("{} day{}, ", parts.days, std::abs(parts.days) == 1 ? "" : "s");
  text += fmt::format("{}:{:02}:{:02}", parts.seconds / 3600, parts.seconds / 60 % 60, parts.seconds % 60);
  if (parts.microseconds != 0) text += fmt::format(".{:06}", parts.microseconds);
  return text;
}

Method Duration::method(std::string_view name) const { return duration_method(name); }

Value Duration::attribute(std::string_view name) const {
  const Parts parts(micros_);
  if (name == "days") return parts.days;
  if (name == "seconds") return parts.seconds;
  if (name == "microseconds") return parts.microseconds;
  return find_member(kConstants, name);
}

std::optional<int> Duration::compare(const Value& other) const {
  const auto* that = other.as<Duration>();
  if (that == nullptr) return std::nullopt;
  return micros_ < that->micros_ ? -1 : static_cast<int>(micros_ > that->micros_);
}

Value Duration::binary(BinaryOp op, const Value& other, bool reflected) const {
  if (const auto* that = other.as<Duration>()) return reflected ? Value::absent() : combine(op, micros_, that->micros_);
  if (!is_integer(other) && !other.is_bool() && !other.is_float()) return Value::absent();
  if (op == BinaryOp::kMultiply || (op == BinaryOp::kDivide && !reflected)) {
    const Ratio ratio = exact_ratio(other);
    return op == BinaryOp::kMultiply ? scaled(micros_, ratio.above, ratio.below)
                                     : scaled(micros_, ratio.below, ratio.above);
  }
  if (op != BinaryOp::kFloorDivide || reflected || other.is_float()) return Value::absent();
  return make_duration(from_integer(jinja::binary(op, to_integer(micros_), other)));
}

Value Duration::unary(UnaryOp op) const {
  return make_duration(op == UnaryOp::kNegate || (op == UnaryOp::kAbs && micros_ < 0) ? -micros_ : micros_);
}

double to_seconds(Micros length) { return binary(BinaryOp::kDivide, to_integer(length), kSecond).as_float(); }

Value timedelta_class() {
  static constexpr ClassSpec kSpec{"datetime.timedelta", construct, {}, kConstants, duration_method};
  return make_class(kSpec);
}

Value make_timedelta(std::int64_t days, std::int64_t microseconds) {
  return make_duration(Micros{days} * kDay + microseconds);
}

}  // namespace flowstone::jinja
