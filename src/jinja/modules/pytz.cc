#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "jinja/builtins.h"
#include "jinja/modules/calendar.h"
#include "jinja/modules/zone.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

Value utc() { return named_zone("UTC"); }

Value zone_by_name(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [zone] = args.bind("timezone", {"zone"});
  return named_zone(expect_string(zone, "zone"));
}

Value fixed_offset(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [offset] = args.bind("FixedOffset", {"offset"});
  const double minutes = expect_number(offset, "offset");
  if (minutes == 0) return utc();
  if (!(std::abs(minutes) < 24 * 60)) throw compilation_error("absolute offset is too large: {} minutes", minutes);
  return Value::make<Zone>(Zone::Family::kOffset,
                           Period{.offset = static_cast<std::int64_t>(minutes * calendar::kMinute)});
}

/// The zones that some country uses, and the aliases that pytz counts as current.
Value common_timezones() {
  Strings names = {"GMT", "UTC"};
  for (const char* area : {"Atlantic", "Central", "Eastern", "Mountain", "Newfoundland", "Pacific"}) {
    names.push_back(fmt::format("Canada/{}", area));
  }
  for (const char* area : {"Alaska", "Arizona", "Central", "Eastern", "Hawaii", "Mountain", "Pacific"}) {
    names.push_back(fmt::format("US/{}", area));
  }
  for (const Strings& row : read_zone_table("zone.tab")) names.push_back(row.at(2));
  std::ranges::sort(names);
  return Value::list_of(names);
}

/// A table by country code, which may be in either case and may also be passed in a call.
class CountryTable final : public Object {
 public:
  explicit CountryTable(Value entries) : entries_(std::move(entries)) {}

  std::string_view type_name() const override { return "CountryTable"; }
  Method method(std::string_view name) const override {
    static constexpr NamedMethod kViews[] = {
        {"keys", [](Vm&, const Value& self, const Args&) { return self.as_object().iterate(); }},
        {"get",
         [](Vm&, const Value& self, const Args& args) {
           const auto [key, fallback] = args.bind("get", {"key", "default"}, 1);
           const Value found = self.as_object().item(key);
           return found.is_absent() ? (fallback.is_absent() ? Value() : fallback) : found;
         }},
    };
    return find_method(kViews, name);
  }
  Value attribute(std::string_view name) const override {
    return name == "items" || name == "values" ? get_attribute(entries_, name) : Value::absent();
  }
  Value item(const Value& key) const override {
    return key.is_string() ? entries_[upper(key.as_string())] : Value::absent();
  }
  bool is_mapping() const override { return true; }
  std::optional<std::size_t> length() const override { return entries_.as_dict().size(); }
  Value iterate() const override { return Value::list(to_values(entries_)); }
  bool callable() const override { return true; }
  Value call(Vm& /*vm*/, const Args& args) override {
    const auto [code] = args.bind("country_timezones", {"iso3166_code"});
    Value found = item(code);
    if (found.is_absent()) throw compilation_error("Unknown country code {}", jinja::repr(code));
    return found;
  }

 private:
  Value entries_;
};

Value country_timezones() {
  const Value zones = Value::dict();
  for (const Strings& row : read_zone_table("zone.tab")) {
    if (zones[row[0]].is_absent()) zones.as_dict().set(row[0], Value::list());
    zones[row[0]].as_list().emplace_back(row.at(2));
  }
  return Value::make<CountryTable>(zones);
}

Value country_names() {
  const Value names = Value::dict();
  for (const Strings& row : read_zone_table("iso3166.tab")) names.as_dict().set(row[0], row.at(1));
  return Value::make<CountryTable>(names);
}

Value all_timezones() { return Value::list_of(zone_names()); }

}  // namespace

const ModuleSpec& pytz_module() {
  static constexpr NamedMethod kFunctions[] = {{"timezone", zone_by_name}, {"FixedOffset", fixed_offset}};
  static constexpr Member kMembers[] = {
      {"utc", utc},
      {"UTC", utc},
      {"all_timezones", all_timezones},
      {"all_timezones_set", [] { return make_set(all_timezones()); }},
      {"common_timezones", common_timezones},
      {"common_timezones_set", [] { return make_set(common_timezones()); }},
      {"country_timezones", country_timezones},
      {"country_names", country_names},
  };
  static constexpr ModuleSpec kSpec{"pytz", kFunctions, kMembers};
  return kSpec;
}

}  // namespace flowstone::jinja
