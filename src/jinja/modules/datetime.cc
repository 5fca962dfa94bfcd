// The methods and class methods of date, time and datetime, and the module that holds the classes.
#include <cmath>

#include "base/clock.h"
#include "base/error.h"
#include "jinja/modules.h"
#include "jinja/modules/fixed_clock.h"
#include "jinja/modules/moment.h"
#include "jinja/ops.h"
#include "jinja/utf8.h"

namespace flowstone::jinja {
namespace {

using calendar::kDay;
using calendar::kFirstDay;
using calendar::kLastDay;
using calendar::kSecond;

const Moment& moment_of(const Value& self) { return static_cast<const Moment&>(self.as_object()); }

/// A method that takes no arguments.
template <Value (*kRead)(const Moment&)>
Value plain(Vm& /*vm*/, const Value& self, const Args& args) {
  if (!args.positional.empty() || !args.keywords.empty()) {
    throw compilation_error("this method of {} takes no arguments", type_name(self));
  }
  return kRead(moment_of(self));
}

Value weekday(const Moment& self) { return calendar::weekday(self.days()); }
Value isoweekday(const Moment& self) { return calendar::weekday(self.days()) + 1; }
Value toordinal(const Moment& self) { return self.days() - kFirstDay + 1; }
Value c_time(const Moment& self) { return self.strftime("%a %b %e %H:%M:%S %04Y"); }
Value date_part(const Moment& self) { return make_date(self.days()); }
Value time_part(const Moment& self) { return Value::make<Moment>(Shape::kTime, self.wall(), Value(), self.fold()); }
Value timetz(const Moment& self) { return Value::make<Moment>(Shape::kTime, self.wall(), self.tzinfo(), self.fold()); }
Value timestamp(const Moment& self) { return to_seconds(self.instant()); }
Value utcoffset(const Moment& self) { return self.zone() == nullptr ? Value() : make_duration(self.zone()->offset()); }
Value dst(const Moment& self) { return self.zone() == nullptr ? Value() : self.zone()->saving(); }
Value zone_name(const Moment& self) { return self.zone_name(); }

Value isocalendar(const Moment& self) {
  static constexpr std::string_view kNames[] = {"year", "week", "weekday"};
  const calendar::IsoWeek date = calendar::to_iso_week(self.days());
  return make_record("datetime.IsoCalendarDate", kNames, {date.year, date.week, date.weekday});
}

Value struct_time(const Moment& moment, int is_dst) {
  static constexpr std::string_view kNames[] = {"tm_year", "tm_mon",  "tm_mday", "tm_hour", "tm_min",
                                                "tm_sec",  "tm_wday", "tm_yday", "tm_isdst"};
  const calendar::Fields f = moment.fields();
  const std::int64_t day_of_year = moment.days() - calendar::new_year(f.year) + 1;
  return make_record("time.struct_time", kNames,
                     {f.year, f.month, f.day, f.hour, f.minute, f.second, weekday(moment), day_of_year, is_dst});
}

Value timetuple(const Moment& self) {
  return struct_time(self, dst(self).is_none() ? -1 : static_cast<int>(dst(self).truthy()));
}
Value utctimetuple(const Moment& self) { return struct_time(Moment(Shape::kDateTime, self.utc()), 0); }

Value format_time(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [format] = args.bind("strftime", {"format"});
  return moment_of(self).strftime(expect_string(format, "format"));
}

Value replace(Vm& /*vm*/, const Value& self, const Args& args) {
  return build_moment(moment_of(self).shape(), args, &moment_of(self));
}

std::string_view text_or(const Value& argument, std::string_view what, std::string_view fallback) {
  return argument.is_absent() ? fallback : expect_string(argument, what);
}

Value date_isoformat(const Moment& self) { return Moment(Shape::kDate, self.wall()).iso_text(); }

Value time_isoformat(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [timespec] = args.bind("isoformat", {"timespec"}, 0);
  return moment_of(self).iso_text("", text_or(timespec, "timespec", "auto"));
}

Value datetime_isoformat(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [sep, timespec] = args.bind("isoformat", {"sep", "timespec"}, 0);
  const std::string_view separator = text_or(sep, "sep", "T");
  if (utf8::count(separator) != 1) throw compilation_error("isoformat() needs one character as its separator");
  return moment_of(self).iso_text(separator, text_or(timespec, "timespec", "auto"));
}

Value astimezone(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [tz] = args.bind("astimezone", {"tz"}, 0);
  const std::int64_t instant = moment_of(self).instant();
  if (given(tz)) return equal(tz, moment_of(self).tzinfo()) ? self : datetime_at(instant, expect_zone(tz));
  const Period local = local_period(instant);
  return datetime_at(instant, standard_zone(local.offset, local.abbreviation));
}

constexpr NamedMethod kCommonMethods[] = {{"strftime", format_time}, {"replace", replace}};
constexpr NamedMethod kDateMethods[] = {
    {"isoformat", plain<date_isoformat>},
    {"weekday", plain<weekday>},
    {"isoweekday", plain<isoweekday>},
    {"isocalendar", plain<isocalendar>},
    {"toordinal", plain<toordinal>},
    {"timetuple", plain<timetuple>},
    {"ctime", plain<c_time>},
};
constexpr NamedMethod kTimeMethods[] = {
    {"isoformat", time_isoformat}, {"utcoffset", plain<utcoffset>}, {"dst", plain<dst>}, {"tzname", plain<zone_name>}};
constexpr NamedMethod kDateTimeMethods[] = {
    {"isoformat", datetime_isoformat},
    {"astimezone", astimezone},
    {"date", plain<date_part>},
    {"time", plain<time_part>},
    {"timetz", plain<timetz>},
    {"timestamp", plain<timestamp>},
    {"utctimetuple", plain<utctimetuple>},
};

template <Shape kShape>
Method instance_method(std::string_view name) {
  return moment_method(kShape, name);
}

template <Shape kShape>
Value construct(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  return build_moment(kShape, args, nullptr);
}

/// Reads a timestamp in seconds as microseconds. Half a microsecond rounds to the even one.
std::int64_t expect_timestamp(const Value& seconds) {
  if (is_decimal(seconds)) throw compilation_error("a timestamp must be an int or a float, not a Decimal");
  constexpr double kBeyondAnyDate = 1e12;
  double whole = 0;
  const double fraction = std::modf(expect_number(seconds, "timestamp"), &whole);
  if (!(std::abs(whole) < kBeyondAnyDate)) {
    throw compilation_error("timestamp {} is out of range", repr(seconds))
        .hint("A timestamp is in seconds since 1970.");
  }
  return static_cast<std::int64_t>(whole) * kSecond + std::llrint(fraction * kSecond);
}

Value local_date(std::int64_t instant) { return date_part(moment_of(datetime_at(instant, {}))); }

template <Shape kShape>
Value today(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  args.expect_none("today");
  return kShape == Shape::kDate ? local_date(FixedClock::read()) : datetime_at(FixedClock::read(), {});
}

Value datetime_now(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [tz] = args.bind("now", {"tz"}, 0);
  return datetime_at(FixedClock::read(), expect_zone(tz));
}

Value utcnow(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  args.expect_none("utcnow");
  return make_datetime(FixedClock::read());
}

Value date_fromtimestamp(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [seconds] = args.bind("fromtimestamp", {"timestamp"});
  return local_date(expect_timestamp(seconds.is_float() ? Value(std::floor(seconds.as_float())) : seconds));
}

Value datetime_fromtimestamp(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [seconds, tz] = args.bind("fromtimestamp", {"timestamp", "tz"}, 1);
  return datetime_at(expect_timestamp(seconds), expect_zone(tz));
}

Value utcfromtimestamp(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  return make_datetime(expect_timestamp(args.bind("utcfromtimestamp", {"timestamp"})[0]));
}

template <Shape kShape>
Value fromordinal(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const Micros ordinal = expect_int(args.bind("fromordinal", {"ordinal"})[0], "ordinal");
  return Value::make<Moment>(kShape, (ordinal - 1 + kFirstDay) * kDay);
}

template <Shape kShape>
Value fromisocalendar(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [year, week, day] = args.bind("fromisocalendar", {"year", "week", "day"});
  const calendar::IsoWeek date{expect_int(year, "year"), expect_int(week, "week"), expect_int(day, "day")};
  return Value::make<Moment>(kShape, calendar::from_iso_week(date) * kDay);
}

template <Shape kShape>
Value fromisoformat(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [text] = args.bind("fromisoformat", {"date_string"});
  return parse_iso(kShape, expect_string(text, "fromisoformat() argument"));
}

Value parse_time(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [text, format] = args.bind("strptime", {"date_string", "format"});
  return parse_datetime(expect_string(text, "strptime() argument 1"), expect_string(format, "strptime() argument 2"));
}

Value combine(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [date, time, tzinfo] = args.bind("combine", {"date", "time", "tzinfo"}, 2);
  const Moment& clock = expect_moment(time, Shape::kTime, "combine");
  const std::int64_t wall = expect_moment(date, Shape::kDate, "combine").days() * kDay + clock.wall();
  return Value::make<Moment>(Shape::kDateTime, wall, tzinfo.is_absent() ? clock.tzinfo() : expect_zone(tzinfo),
                             clock.fold());
}

constexpr NamedMethod kDateClassMethods[] = {
    {"today", today<Shape::kDate>},
    {"fromtimestamp", date_fromtimestamp},
    {"fromordinal", fromordinal<Shape::kDate>},
    {"fromisocalendar", fromisocalendar<Shape::kDate>},
    {"fromisoformat", fromisoformat<Shape::kDate>},
};
constexpr NamedMethod kTimeClassMethods[] = {{"fromisoformat", fromisoformat<Shape::kTime>}};
constexpr NamedMethod kDateTimeClassMethods[] = {
    {"now", datetime_now},
    {"utcnow", utcnow},
    {"today", today<Shape::kDateTime>},
    {"strptime", parse_time},
    {"combine", combine},
    {"fromtimestamp", datetime_fromtimestamp},
    {"utcfromtimestamp", utcfromtimestamp},
    {"fromordinal", fromordinal<Shape::kDateTime>},
    {"fromisocalendar", fromisocalendar<Shape::kDateTime>},
    {"fromisoformat", fromisoformat<Shape::kDateTime>},
};

template <Shape kShape>
constexpr Member kConstants[3] = {
    {"min", [] { return Value::make<Moment>(kShape, kFirstDay * kDay); }},
    {"max", [] { return Value::make<Moment>(kShape, (kLastDay + 1) * kDay - 1); }},
    {"resolution", [] { return make_duration(kShape == Shape::kDate ? kDay : 1); }},
};

template <Shape kShape>
constexpr ClassSpec class_spec(std::string_view name, std::span<const NamedMethod> class_methods) {
  return {name, construct<kShape>, class_methods, kConstants<kShape>, instance_method<kShape>};
}

constexpr ClassSpec kDate = class_spec<Shape::kDate>("datetime.date", kDateClassMethods);
constexpr ClassSpec kTime = class_spec<Shape::kTime>("datetime.time", kTimeClassMethods);
constexpr ClassSpec kDateTime = class_spec<Shape::kDateTime>("datetime.datetime", kDateTimeClassMethods);
constexpr ClassSpec kTzInfo{"datetime.tzinfo"};

}  // namespace

const ClassSpec& moment_class(Shape shape) {
  return shape == Shape::kDate ? kDate : shape == Shape::kTime ? kTime : kDateTime;
}

Method moment_method(Shape shape, std::string_view name) {
  Method method = find_method(kCommonMethods, name);
  if (method == nullptr && shape == Shape::kDateTime) method = find_method(kDateTimeMethods, name);
  if (method == nullptr && shape != Shape::kTime) method = find_method(kDateMethods, name);
  if (method == nullptr && shape != Shape::kDate) method = find_method(kTimeMethods, name);
  return method;
}

const ModuleSpec& datetime_module() {
  static constexpr Member kMembers[] = {
      {"date", [] { return make_class(kDate); }},     {"datetime", [] { return make_class(kDateTime); }},
      {"time", [] { return make_class(kTime); }},     {"timedelta", timedelta_class},
      {"tzinfo", [] { return make_class(kTzInfo); }},
  };
  static constexpr ModuleSpec kSpec{"datetime", {}, kMembers};
  return kSpec;
}

}  // namespace flowstone::jinja
