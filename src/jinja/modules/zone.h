#pragma once

#include "jinja/modules/module.h"
#include "jinja/modules/tzdata.h"

namespace flowstone::jinja {

/// A `tzinfo` with one fixed offset. As in pytz, a zone whose offset changes has one object for each offset, and
/// `localize`, `normalize` and `astimezone` pick among them.
class Zone final : public Object {
 public:
  enum class Family : std::uint8_t {
    kStandard,  ///< `datetime.timezone`
    kUtc,       ///< `pytz.utc`
    kOffset,    ///< `pytz.FixedOffset`
    kNamed,     ///< `pytz.timezone`
  };

  /// Throws for an offset of a day or more.
  Zone(Family family, Period period, std::shared_ptr<const ZoneHistory> history = nullptr);

  std::int64_t offset() const { return period_.offset; }
  /// What `dst()` and `tzname()` of a datetime in this zone give.
  Value saving() const;
  Value abbreviation() const;
  /// Whether the zone has had several offsets.
  bool varies() const { return history_ != nullptr && history_->periods.size() > 1; }
  /// The object that stands for this zone at an instant.
  Value at(std::int64_t instant) const;
  /// The datetime that clocks of this zone show as `wall`. `is_dst` settles a time that they show twice or never.
  Value localize(std::int64_t wall, const Value& is_dst) const;

  std::string_view type_name() const override { return "datetime.tzinfo"; }
  std::string repr() const override;
  std::string str() const override;
  Method method(std::string_view name) const override;
  Value attribute(std::string_view name) const override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override { return static_cast<std::size_t>(offset()); }

 private:
  Family family_;
  Period period_;
  std::shared_ptr<const ZoneHistory> history_;
};

/// `datetime.timezone(offset, name)`.
Value standard_zone(std::int64_t offset, std::string name = {});
/// `pytz.timezone(name)`.
Value named_zone(std::string_view name);
/// A `tzinfo` argument: None if it was not given.
Value expect_zone(const Value& argument);
/// "+05:30", with seconds and their fraction only if there are any.
std::string offset_text(std::int64_t offset, std::string_view separator);

}  // namespace flowstone::jinja
