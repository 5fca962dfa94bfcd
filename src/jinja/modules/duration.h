#pragma once

#include "jinja/modules/module.h"

namespace flowstone::jinja {

/// A timedelta may span a billion days, which do not fit in 64 bits of microseconds.
using Micros = __int128;

/// Python's `timedelta`.
class Duration final : public Object {
 public:
  /// Throws beyond 999,999,999 days.
  explicit Duration(Micros length);

  Micros micros() const { return micros_; }

  std::string_view type_name() const override { return "datetime.timedelta"; }
  std::string repr() const override;
  std::string str() const override;
  bool truthy() const override { return micros_ != 0; }
  Method method(std::string_view name) const override;
  Value attribute(std::string_view name) const override;
  bool equals(const Value& other) const override { return compare(other) == 0; }
  std::size_t hash() const override { return static_cast<std::size_t>(micros_); }
  std::optional<int> compare(const Value& other) const override;
  Value binary(BinaryOp op, const Value& other, bool reflected) const override;
  Value unary(UnaryOp op) const override;

 private:
  Micros micros_;
};

inline Value make_duration(Micros length) { return Value::make<Duration>(length); }
/// The nearest double to that many seconds.
double to_seconds(Micros length);
Value timedelta_class();

}  // namespace flowstone::jinja
