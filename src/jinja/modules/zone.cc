#include "jinja/modules/zone.h"

#include "base/error.h"
#include "jinja/modules/moment.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

using calendar::kDay;
using calendar::kMinute;
using calendar::kSecond;

const Moment& expect_naive(const Value& value, std::string_view function) {
  const Moment& moment = expect_moment(value, Shape::kDateTime, function);
  if (moment.zone() != nullptr) throw compilation_error("Not naive datetime (tzinfo is already set)");
  return moment;
}

Value localize(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [dt, is_dst] = args.bind("localize", {"dt", "is_dst"}, 1);
  return self.as<Zone>()->localize(expect_naive(dt, "localize").wall(), is_dst.is_absent() ? Value(false) : is_dst);
}

Value normalize(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [dt, is_dst] = args.bind("normalize", {"dt", "is_dst"}, 1);
  const Moment& moment = expect_moment(dt, Shape::kDateTime, "normalize");
  if (moment.zone() == nullptr) throw compilation_error("Naive time - no tzinfo set");
  return datetime_at(moment.utc(), self);
}

Value fromutc(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [dt] = args.bind("fromutc", {"dt"});
  const Moment& moment = expect_moment(dt, Shape::kDateTime, "fromutc");
  if (moment.zone() != nullptr && moment.zone()->str() != self.as<Zone>()->str()) {
    throw compilation_error("fromutc: dt.tzinfo is not self");
  }
  return datetime_at(moment.wall(), self);
}

/// The object that answers a call such as `zone.utcoffset(dt)`, or None if the answer needs a datetime and has none.
Value answering_zone(const Value& self, const Args& args, std::string_view function) {
  const auto [dt, is_dst] = args.bind(function, {"dt", "is_dst"}, 1);
  const Zone& zone = *self.as<Zone>();
  if (!zone.varies()) return self;
  if (dt.is_none()) return {};
  const Moment& moment = expect_moment(dt, Shape::kDateTime, function);
  return moment.zone() != nullptr ? self : zone.localize(moment.wall(), is_dst).as<Moment>()->tzinfo();
}

Value utcoffset(Vm& /*vm*/, const Value& self, const Args& args) {
  const Value zone = answering_zone(self, args, "utcoffset");
  return zone.is_none() ? zone : make_duration(zone.as<Zone>()->offset());
}

Value dst(Vm& /*vm*/, const Value& self, const Args& args) {
  const Value zone = answering_zone(self, args, "dst");
  return zone.is_none() ? zone : zone.as<Zone>()->saving();
}

Value tzname(Vm& /*vm*/, const Value& self, const Args& args) {
  const Value zone = answering_zone(self, args, "tzname");
  return zone.is_none() ? self.as<Zone>()->attribute("zone") : zone.as<Zone>()->abbreviation();
}

constexpr NamedMethod kMethods[] = {{"utcoffset", utcoffset}, {"dst", dst}, {"tzname", tzname}, {"fromutc", fromutc}};
constexpr NamedMethod kPytzMethods[] = {{"localize", localize}, {"normalize", normalize}};

}  // namespace

Zone::Zone(Family family, Period period, std::shared_ptr<const ZoneHistory> history)
    : family_(family), period_(std::move(period)), history_(std::move(history)) {
  if (std::abs(period_.offset) >= kDay) throw compilation_error("a UTC offset must be less than 24 hours");
}

Value Zone::saving() const { return family_ == Family::kStandard ? Value() : make_duration(period_.saving); }

Value Zone::abbreviation() const {
  if (family_ == Family::kOffset) return {};
  if (!period_.abbreviation.empty()) return period_.abbreviation;
  return offset() == 0 ? "UTC" : "UTC" + offset_text(offset(), ":");
}

Value Zone::at(std::int64_t instant) const {
  return varies() ? Value::make<Zone>(family_, history_->at(instant), history_) : Value::share(*this);
}

Value Zone::localize(std::int64_t wall, const Value& is_dst) const {
  const auto shown_in = [&](const Period& period) {
    return Value::make<Moment>(Shape::kDateTime, wall, Value::make<Zone>(family_, period, history_));
  };
  if (!varies()) return shown_in(period_);
  // No offset reaches a day, so these two are the offsets on either side of any change near this time.
  const std::int64_t before = history_->at(wall - kDay).offset;
  const std::int64_t after = history_->at(wall + kDay).offset;
  const Period& first = history_->at(wall - before);
  const Period& second = history_->at(wall - after);
  const bool first_fits = first.offset == before;
  const bool second_fits = second.offset == after;
  if (first_fits != second_fits || (first_fits && before == after)) return shown_in(first_fits ? first : second);
  if (!given(is_dst)) {
    throw compilation_error("{} {} in {}", Moment(Shape::kDateTime, wall).str(),
                            first_fits ? "is ambiguous" : "does not exist", history_->name)
        .hint("Pass is_dst=true or is_dst=false to choose an offset.");
  }
  const bool summer = is_dst.truthy();
  if (first_fits && (first.saving != 0) != (second.saving != 0))
    return shown_in((first.saving != 0) == summer ? first : second);
  // In a gap, each offset leads to the other side of the change, so `first` is the later period there.
  return shown_in(summer ? first : second);
}

std::string Zone::repr() const {
  if (family_ == Family::kUtc) return "<UTC>";
  if (family_ == Family::kOffset) return fmt::format("pytz.FixedOffset({})", static_cast<double>(offset()) / kMinute);
  if (family_ == Family::kStandard) {
    if (period_.abbreviation.empty() && offset() == 0) return "datetime.timezone.utc";
    const std::string name = period_.abbreviation.empty() ? "" : ", " + jinja::repr(period_.abbreviation);
    return fmt::format("datetime.timezone({}{})", Duration(offset()).repr(), name);
  }
  if (!varies()) return fmt::format("<StaticTzInfo '{}'>", history_->name);
  return fmt::format("<DstTzInfo '{}' {}{}{} {}>", history_->name, period_.abbreviation, offset() > 0 ? "+" : "",
                     Duration(offset()).str(), period_.saving != 0 ? "DST" : "STD");
}

std::string Zone::str() const {
  if (family_ == Family::kOffset) return repr();
  return family_ == Family::kNamed ? history_->name : to_string(abbreviation());
}

Method Zone::method(std::string_view name) const {
  const Method common = find_method(kMethods, name);
  return common != nullptr || family_ == Family::kStandard ? common : find_method(kPytzMethods, name);
}

Value Zone::attribute(std::string_view name) const {
  if (family_ == Family::kStandard) return name == "utc" ? standard_zone(0) : Value::absent();
  if (name != "zone") return Value::absent();
  return family_ == Family::kOffset ? Value() : Value(str());
}

bool Zone::equals(const Value& other) const {
  const auto* that = other.as<Zone>();
  if (that == nullptr || that->family_ != family_ || that->offset() != offset()) return false;
  return family_ != Family::kNamed || that->repr() == repr();
}

Value standard_zone(std::int64_t offset, std::string name) {
  return Value::make<Zone>(Zone::Family::kStandard, Period{.offset = offset, .abbreviation = std::move(name)});
}

Value named_zone(std::string_view name) {
  if (equal_ignoring_case(name, "UTC")) return Value::make<Zone>(Zone::Family::kUtc, Period{});
  const auto history = find_zone_history(name);
  if (history == nullptr) {
    const std::string nearest = suggest(name, zone_names());
    throw compilation_error("Unknown time zone {}", repr(name))
        .hint(nearest.empty() ? "Use a name from the tz database, such as 'Europe/Paris'." : nearest);
  }
  return Value::make<Zone>(Zone::Family::kNamed, history->periods[0], history);
}

Value expect_zone(const Value& argument) {
  if (!given(argument)) return {};
  expect_defined(argument);
  if (argument.as<Zone>() != nullptr) return argument;
  throw compilation_error("tzinfo argument must be None or of a tzinfo subclass, not type '{}'", type_name(argument))
      .hint("Make one with modules.pytz.timezone('Europe/Paris'), or use modules.pytz.utc.");
}

std::string offset_text(std::int64_t offset, std::string_view separator) {
  const calendar::Fields size = calendar::to_fields(std::abs(offset));
  std::string text = fmt::format("{}{:02}{}{:02}", offset < 0 ? '-' : '+', size.hour, separator, size.minute);
  if (offset % kMinute != 0) text += fmt::format("{}{:02}", separator, size.second);
  if (offset % kSecond != 0) text += fmt::format(".{:06}", size.microsecond);
  return text;
}

}  // namespace flowstone::jinja
