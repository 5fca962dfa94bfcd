#include "jinja/modules/moment.h"

#include <algorithm>
#include <ctime>

#include "base/error.h"
#include "jinja/limits.h"
#include "jinja/modules.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

using calendar::Fields;
using calendar::kDay;

struct NamedField {
  std::string_view name;
  std::int64_t Fields::*field;
};

constexpr NamedField kFields[] = {
    {"year", &Fields::year},
    {"month", &Fields::month},
    {"day", &Fields::day},
    {"hour", &Fields::hour},
    {"minute", &Fields::minute},
    {"second", &Fields::second},
    {"microsecond", &Fields::microsecond},
};

std::span<const NamedField> fields_of(Shape shape) {
  const std::span<const NamedField> all = kFields;
  return shape == Shape::kDateTime ? all : shape == Shape::kDate ? all.first(3) : all.subspan(3);
}

std::int64_t checked_wall(Shape shape, Micros wall) {
  if (wall < calendar::kFirstDay * kDay || wall >= (calendar::kLastDay + 1) * kDay) {
    throw compilation_error("date value out of range: the year must be in 1..9999");
  }
  const auto narrow = static_cast<std::int64_t>(wall);
  const std::int64_t time = calendar::floor_modulo(narrow, kDay);
  return shape == Shape::kDateTime ? narrow : shape == Shape::kDate ? narrow - time : time;
}

/// How much of "HH:MM:SS.ffffff" to show.
std::size_t clock_length(std::string_view timespec, const Fields& fields) {
  if (timespec == "auto") return fields.microsecond == 0 ? 8 : 15;
  if (timespec == "hours") return 2;
  if (timespec == "minutes") return 5;
  if (timespec == "seconds") return 8;
  if (timespec == "milliseconds") return 12;
  if (timespec == "microseconds") return 15;
  throw compilation_error("Unknown timespec value '{}'", timespec);
}

/// Fills in the directives that the C library cannot know.
std::string resolve_directives(const Moment& moment, std::string_view pattern) {
  std::string out;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '%' || i + 1 == pattern.size()) {
      out += pattern[i];
    } else if (const char letter = pattern[++i]; letter == 'f') {
      out += fmt::format("{:06}", moment.fields().microsecond);
    } else if (letter == 'z') {
      if (moment.zone() != nullptr) out += offset_text(moment.zone()->offset(), "");
    } else if (letter == 'Z') {
      if (const Value name = moment.zone_name(); name.is_string()) out += replace_all(name.as_string(), "%", "%%");
    } else {
      out += {'%', letter};
    }
  }
  return out;
}

std::tm to_tm(const Moment& moment) {
  const std::int64_t shift = moment.shape() == Shape::kTime ? calendar::new_year(1900) * kDay : 0;
  const std::time_t seconds = calendar::floor_divide(moment.wall() + shift, calendar::kSecond);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  const Value saving = moment.zone() == nullptr ? Value() : moment.zone()->saving();
  parts.tm_isdst = saving.is_none() ? -1 : static_cast<int>(saving.truthy());
  parts.tm_zone = nullptr;
  return parts;
}

}  // namespace

Moment::Moment(Shape shape, Micros wall, Value tzinfo, bool fold)
    : shape_(shape), fold_(fold), wall_(checked_wall(shape, wall)), tzinfo_(std::move(tzinfo)) {}

const Zone* Moment::zone() const {
  if (tzinfo_.is_none()) return nullptr;
  const auto* zone = static_cast<const Zone*>(&tzinfo_.as_object());
  return shape_ == Shape::kTime && zone->varies() ? nullptr : zone;
}

Value Moment::zone_name() const {
  if (tzinfo_.is_none()) return {};
  return zone() == nullptr ? Value(to_string(tzinfo_)) : zone()->abbreviation();
}

std::string Moment::iso_text(std::string_view separator, std::string_view timespec) const {
  const Fields f = fields();
  std::string text = shape_ == Shape::kTime ? "" : fmt::format("{:04}-{:02}-{:02}", f.year, f.month, f.day);
  if (shape_ == Shape::kDate) return text;
  if (shape_ == Shape::kDateTime) text += separator;
  text.append(fmt::format("{:02}:{:02}:{:02}.{:06}", f.hour, f.minute, f.second, f.microsecond), 0,
              clock_length(timespec, f));
  if (zone() != nullptr) text += offset_text(zone()->offset(), ":");
  return text;
}

std::string Moment::strftime(std::string_view pattern) const {
  // The C library returns 0 both for an empty result and for a full buffer. The added character tells them apart.
  const std::string resolved = ' ' + resolve_directives(*this, pattern);
  const std::tm parts = to_tm(*this);
  for (std::size_t room = resolved.size() + 64;; room *= 4) {
    check_string_size(room);
    std::string text(room, '\0');
    if (const std::size_t size = std::strftime(text.data(), room, resolved.c_str(), &parts))
      return text.substr(1, size - 1);
  }
}

std::string_view Moment::type_name() const { return moment_class(shape_).name; }

std::string Moment::repr() const {
  const Fields f = fields();
  std::span<const NamedField> shown = fields_of(shape_);
  if (shape_ != Shape::kDate && f.microsecond == 0) shown = shown.first(shown.size() - (f.second == 0 ? 2 : 1));
  Strings parts;
  for (const NamedField& each : shown) parts.push_back(std::to_string(f.*each.field));
  if (fold_ && shape_ == Shape::kDateTime) parts.emplace_back("fold=1");
  if (!tzinfo_.is_none()) parts.push_back("tzinfo=" + jinja::repr(tzinfo_));
  if (fold_ && shape_ == Shape::kTime) parts.emplace_back("fold=1");
  return fmt::format("{}({})", type_name(), join(parts, ", "));
}

Method Moment::method(std::string_view name) const {
  const Method own = moment_method(shape_, name);
  return own != nullptr ? own : find_method(moment_class(shape_).class_methods, name);
}

Value Moment::attribute(std::string_view name) const {
  for (const NamedField& each : fields_of(shape_)) {
    if (each.name == name) return fields().*each.field;
  }
  if (shape_ != Shape::kDate && name == "tzinfo") return tzinfo_;
  if (shape_ != Shape::kDate && name == "fold") return static_cast<int>(fold_);
  return find_member(moment_class(shape_).constants, name);
}

std::int64_t Moment::since(const Moment& that, std::string_view verb) const {
  if ((zone() == nullptr) != (that.zone() == nullptr)) {
    throw compilation_error("can't {} offset-naive and offset-aware {}", verb,
                            shape_ == Shape::kTime ? "times" : "datetimes")
        .hint("Give both a time zone, or take it off one with .replace(tzinfo=none).");
  }
  return utc() - that.utc();
}

bool Moment::equals(const Value& other) const {
  const auto* that = other.as<Moment>();
  return that != nullptr && that->shape_ == shape_ && (zone() == nullptr) == (that->zone() == nullptr) &&
         utc() == that->utc();
}

std::optional<int> Moment::compare(const Value& other) const {
  const auto* that = other.as<Moment>();
  if (that == nullptr || that->shape_ != shape_) return std::nullopt;
  return static_cast<int>(std::clamp<std::int64_t>(since(*that, "compare"), -1, 1));
}

Value Moment::binary(BinaryOp op, const Value& other, bool reflected) const {
  const bool subtract = op == BinaryOp::kSubtract && !reflected;
  if (shape_ == Shape::kTime || (op != BinaryOp::kAdd && !subtract)) return Value::absent();
  if (const auto* duration = other.as<Duration>()) {
    Micros step = duration->micros();
    if (shape_ == Shape::kDate) step -= calendar::floor_modulo<Micros>(step, kDay);
    return Value::make<Moment>(shape_, subtract ? wall_ - step : wall_ + step, tzinfo_);
  }
  const auto* that = other.as<Moment>();
  if (!subtract || that == nullptr || that->shape_ != shape_) return Value::absent();
  return make_duration(since(*that, "subtract"));
}

const Moment& expect_moment(const Value& value, Shape shape, std::string_view function) {
  expect_defined(value);
  const auto* moment = value.as<Moment>();
  if (moment != nullptr &&
      (moment->shape() == shape || (shape == Shape::kDate && moment->shape() == Shape::kDateTime))) {
    return *moment;
  }
  throw compilation_error("{}() argument must be {}, not {}", function, moment_class(shape).name, type_name(value));
}

Value datetime_at(std::int64_t instant, const Value& tzinfo) {
  if (tzinfo.is_none()) {
    const std::int64_t wall = instant + local_period(instant).offset;
    return Value::make<Moment>(Shape::kDateTime, wall, tzinfo, local_instant(wall, false) != instant);
  }
  const Value zone = tzinfo.as<Zone>()->at(instant);
  return Value::make<Moment>(Shape::kDateTime, Micros{instant} + zone.as<Zone>()->offset(), zone);
}

Value build_moment(Shape shape, const Args& args, const Moment* base) {
  const std::string_view function = base != nullptr ? "replace" : moment_class(shape).name;
  const std::size_t required = base != nullptr ? 0 : 3;
  // One slot for each of kFields, then tzinfo and fold.
  std::array<Value, 9> slots;
  slots.fill(Value::absent());
  if (shape == Shape::kDate) {
    std::ranges::copy(args.bind(function, {"year", "month", "day"}, required), slots.begin());
  } else if (shape == Shape::kTime) {
    std::ranges::copy(args.bind(function, {"hour", "minute", "second", "microsecond", "tzinfo", "fold"}, 0),
                      slots.begin() + 3);
  } else {
    slots = args.bind(function, {"year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo", "fold"},
                      required);
  }
  Fields fields = base != nullptr ? base->fields() : Fields{};
  for (std::size_t i = 0; i < std::size(kFields); ++i) {
    fields.*kFields[i].field = int_or(slots[i], kFields[i].name, fields.*kFields[i].field);
  }
  const Value tzinfo = base != nullptr && slots[7].is_absent() ? base->tzinfo() : expect_zone(slots[7]);
  const std::int64_t fold = int_or(slots[8], "fold", base != nullptr && base->fold() ? 1 : 0);
  if (fold != 0 && fold != 1) throw compilation_error("fold must be either 0 or 1");
  return Value::make<Moment>(shape, calendar::from_fields(fields), tzinfo, fold == 1);
}

Value make_date(std::int64_t days_since_1970) {
  return Value::make<Moment>(Shape::kDate, Micros{days_since_1970} * kDay);
}

Value make_time(std::int64_t microseconds_since_midnight) {
  if (microseconds_since_midnight < 0 || microseconds_since_midnight >= kDay)
    throw compilation_error("hour must be in 0..23");
  return Value::make<Moment>(Shape::kTime, microseconds_since_midnight);
}

Value make_datetime(std::int64_t microseconds_since_1970, std::string_view zone) {
  return zone.empty() ? Value::make<Moment>(Shape::kDateTime, microseconds_since_1970)
                      : datetime_at(microseconds_since_1970, named_zone(zone));
}

std::optional<std::string> iso_format(const Value& value) {
  const auto* moment = value.as<Moment>();
  if (moment == nullptr) return std::nullopt;
  return moment->iso_text();
}

std::optional<std::int64_t> instant_of(const Value& value) {
  const auto* moment = value.as<Moment>();
  if (moment == nullptr || moment->shape() == Shape::kTime) return std::nullopt;
  return moment->utc();
}

}  // namespace flowstone::jinja
