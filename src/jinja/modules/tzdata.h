#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// The system's time zone database, cut down to what pytz sees of it: whole minutes, and changes from 1901 to 2037.
namespace flowstone::jinja {

/// A stretch of time during which a zone has one offset. Its times and offsets are in microseconds.
struct Period {
  std::int64_t start = 0;
  std::int64_t offset = 0;
  std::int64_t saving = 0;  ///< The part of the offset that is daylight saving.
  std::string abbreviation;
};

struct ZoneHistory {
  std::string name;
  std::vector<Period> periods;  ///< The periods in order. The first has no start, and the last has no end.

  const Period& at(std::int64_t instant) const;
};

/// The names of all zones, sorted.
const Strings& zone_names();
/// The zone with this name, in any letter case; null if zone_names() lacks it. No other text reaches the file system.
std::shared_ptr<const ZoneHistory> find_zone_history(std::string_view name);
/// The tab-separated rows of one of the database's tables, such as "zone.tab".
std::vector<Strings> read_zone_table(std::string_view file);

/// The machine's own zone at an instant.
Period local_period(std::int64_t instant);
/// When the machine's clock shows `wall`. Around a change of offset, `fold` picks the later offset.
std::int64_t local_instant(std::int64_t wall, bool fold);

}  // namespace flowstone::jinja
