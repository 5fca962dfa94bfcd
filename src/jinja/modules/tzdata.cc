#include "jinja/modules/tzdata.h"

#include <cctz/time_zone.h>

#include <algorithm>
#include <ctime>
#include <unordered_map>

#include "base/bundle.h"
#include "base/error.h"
#include "base/files.h"
#include "jinja/modules/calendar.h"

namespace flowstone::jinja {
namespace {

using calendar::kDay;
using calendar::kMinute;
using calendar::kSecond;
using TimePoint = cctz::time_point<cctz::seconds>;

constexpr const char* kInstallHint = "Named time zones need the system's tzdata package. Install it.";

/// The system's data is kept up to date, so it comes before the wheel's.
std::string folder() {
  constexpr std::string_view kSystem = "/usr/share/zoneinfo";
  const std::string bundled = bundled_path("zoneinfo");
  return is_folder(bundled) && !is_file(join_path(kSystem, "tzdata.zi")) ? bundled : std::string(kSystem);
}

Strings read_lines(std::string_view file) {
  try {
    return split(read_file(join_path(folder(), file)), '\n');
  } catch (Error& error) {
    throw std::move(error).hint(kInstallHint);
  }
}

Strings read_zone_names() {
  Strings names;
  for (const std::string& line : read_lines("tzdata.zi")) {
    if (!line.starts_with("Z ") && !line.starts_with("L ")) continue;
    const Strings words = split(line, ' ');
    const std::string& name = line[0] == 'Z' ? words[1] : words.back();
    if (name != "Factory") names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

struct Change {
  std::int64_t second;
  cctz::time_zone::absolute_lookup after;
};

/// pytz reads the 32-bit part of a zone's file, where all earlier changes become one at the start of that range.
std::vector<Change> read_changes(const cctz::time_zone& zone) {
  const auto change_at = [&](std::int64_t second) {
    return Change{second, zone.lookup(TimePoint(cctz::seconds(second)))};
  };
  std::vector<Change> changes = {change_at(calendar::kFirstDay * (kDay / kSecond))};
  TimePoint point(cctz::seconds(changes[0].second));
  for (cctz::time_zone::civil_transition next; zone.next_transition(point, &next);) {
    point = zone.lookup(next.to).trans;
    const std::int64_t second = std::max<std::int64_t>(point.time_since_epoch().count(), INT32_MIN);
    if (second > INT32_MAX) break;
    if (changes.back().second == second) changes.pop_back();
    changes.push_back(change_at(second));
  }
  return changes;
}

/// The files only say whether a period is summer time, so the amount is judged from the standard time around it.
std::int64_t saving_seconds(const std::vector<Change>& changes, std::size_t index) {
  if (!changes[index].after.is_dst) return 0;
  const auto plausible = [](std::int64_t seconds) { return seconds > 0 && seconds <= 3 * 3600; };
  std::size_t before = index;
  while (before > 0 && changes[before].after.is_dst) --before;
  std::int64_t saving = changes[index].after.offset - changes[before].after.offset;
  for (std::size_t later = index + 1; later < changes.size() && !plausible(saving); ++later) {
    const std::int64_t ahead = changes[index].after.offset - changes[later].after.offset;
    if (!changes[later].after.is_dst && plausible(ahead)) saving = ahead;
  }
  return saving;
}

std::int64_t nearest_minute(std::int64_t seconds) {
  return calendar::floor_divide<std::int64_t>(seconds + 30, 60) * kMinute;
}

std::shared_ptr<const ZoneHistory> load_history(const std::string& name) {
  cctz::time_zone zone;
  if (!cctz::load_time_zone(join_path(folder(), name), &zone)) {
    throw compilation_error("The time zone '{}' cannot be read from {}", name, folder()).hint(kInstallHint);
  }
  const std::vector<Change> changes = read_changes(zone);
  ZoneHistory history{name, {}};
  for (std::size_t i = 0; i < changes.size(); ++i) {
    history.periods.push_back({changes[i].second * kSecond, nearest_minute(changes[i].after.offset),
                               nearest_minute(saving_seconds(changes, i)), changes[i].after.abbr});
  }
  return std::make_shared<const ZoneHistory>(std::move(history));
}

}  // namespace

const Period& ZoneHistory::at(std::int64_t instant) const {
  return *(std::ranges::upper_bound(periods.begin() + 1, periods.end(), instant, {}, &Period::start) - 1);
}

const Strings& zone_names() {
  static const Strings names = read_zone_names();
  return names;
}

std::shared_ptr<const ZoneHistory> find_zone_history(std::string_view name) {
  thread_local std::unordered_map<std::string, std::shared_ptr<const ZoneHistory>> loaded;
  std::string key = lower(name);
  if (const auto found = loaded.find(key); found != loaded.end()) return found->second;
  const Strings& names = zone_names();
  const auto known =
      std::ranges::find_if(names, [&](const std::string& each) { return equal_ignoring_case(each, name); });
  if (known == names.end()) return nullptr;
  return loaded.emplace(std::move(key), load_history(*known)).first->second;
}

std::vector<Strings> read_zone_table(std::string_view file) {
  std::vector<Strings> rows;
  for (const std::string& line : read_lines(file)) {
    if (!line.empty() && line[0] != '#') rows.push_back(split(line, '\t'));
  }
  return rows;
}

Period local_period(std::int64_t instant) {
  const std::time_t second = calendar::floor_divide(instant, kSecond);
  std::tm local{};
  if (localtime_r(&second, &local) == nullptr)
    throw compilation_error("timestamp out of range for the local time zone");
  return {.offset = local.tm_gmtoff * kSecond, .abbreviation = local.tm_zone};
}

std::int64_t local_instant(std::int64_t wall, bool fold) {
  const std::int64_t preferred = local_period(fold ? wall + kDay : wall - kDay).offset;
  const std::int64_t other = local_period(wall - preferred).offset;
  return wall - (local_period(wall - other).offset == other ? other : preferred);
}

}  // namespace flowstone::jinja
