#pragma once

#include "jinja/modules/calendar.h"
#include "jinja/modules/duration.h"
#include "jinja/modules/zone.h"

namespace flowstone::jinja {

enum class Shape : std::uint8_t { kDate, kTime, kDateTime };

/// Python's `date`, `time` or `datetime`. A date lies at midnight, and a time on 1970-01-01.
class Moment final : public Object {
 public:
  /// Keeps the part of `wall` that the shape has, and throws if that is outside the years 1 to 9999.
  Moment(Shape shape, Micros wall, Value tzinfo = {}, bool fold = false);

  Shape shape() const { return shape_; }
  /// The wall-clock time, in microseconds since 1970-01-01 00:00 on that clock.
  std::int64_t wall() const { return wall_; }
  std::int64_t days() const { return calendar::floor_divide(wall_, calendar::kDay); }
  calendar::Fields fields() const { return calendar::to_fields(wall_); }
  bool fold() const { return fold_; }
  const Value& tzinfo() const { return tzinfo_; }
  /// The zone; null if the value has no offset. A time has no offset in a zone whose offset depends on the date.
  const Zone* zone() const;
  /// The wall time less the offset, if there is one.
  std::int64_t utc() const { return zone() == nullptr ? wall_ : wall_ - zone()->offset(); }
  /// The microseconds since 1970 in UTC, where a naive datetime is taken to be in the machine's zone.
  std::int64_t instant() const { return zone() == nullptr ? local_instant(wall_, fold_) : utc(); }
  Value zone_name() const;

  std::string iso_text(std::string_view separator = "T", std::string_view timespec = "auto") const;
  std::string strftime(std::string_view pattern) const;

  std::string_view type_name() const override;
  std::string repr() const override;
  std::string str() const override { return iso_text(" "); }
  std::optional<std::string> format(std::string_view spec) const override {
    return spec.empty() ? str() : strftime(spec);
  }
  Method method(std::string_view name) const override;
  Value attribute(std::string_view name) const override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override { return static_cast<std::size_t>(utc()); }
  std::optional<int> compare(const Value& other) const override;
  Value binary(BinaryOp op, const Value& other, bool reflected) const override;

 private:
  /// `self - that`. Throws if only one of them has an offset.
  std::int64_t since(const Moment& that, std::string_view verb) const;

  Shape shape_;
  bool fold_;
  std::int64_t wall_;
  Value tzinfo_;
};

const ClassSpec& moment_class(Shape shape);
/// The instance method of this name, or null.
Method moment_method(Shape shape, std::string_view name);
/// Checks that an argument has this shape, and returns it. A datetime is accepted as a date.
const Moment& expect_moment(const Value& value, Shape shape, std::string_view function);
/// The instant as a datetime in a zone; or, given None, as a naive one in the machine's zone.
Value datetime_at(std::int64_t instant, const Value& tzinfo);
/// A constructor call; or, given `base`, a call of its `replace`.
Value build_moment(Shape shape, const Args& args, const Moment* base);

/// `fromisoformat` and `strptime`.
Value parse_iso(Shape shape, std::string_view text);
Value parse_datetime(std::string_view text, std::string_view pattern);

}  // namespace flowstone::jinja
