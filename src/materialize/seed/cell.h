#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// What the text of one seed cell could mean. Cells come trimmed, and are not blank.
namespace flowstone {

/// A set of readings. Those of a column are the ones that all its cells share.
using Readings = std::uint32_t;

namespace reading {

inline constexpr Readings kInt32 = 1U << 0U;  ///< As in dbt, `1.0` and `1e3` count as integers too.
inline constexpr Readings kInt64 = 1U << 1U;
inline constexpr Readings kInt128 = 1U << 2U;
inline constexpr Readings kFloat = 1U << 3U;
inline constexpr Readings kDecimalComma = 1U << 4U;  ///< `1.234,5`
inline constexpr Readings kGrouped = 1U << 5U;       ///< `1,234.5`
/// A number in any of the spellings above, or what dbt would take for a number: `007`, `1_000`, `$5`, `5%`.
inline constexpr Readings kNumberLike = 1U << 6U;
inline constexpr Readings kBoolean = 1U << 7U;
inline constexpr Readings kDate = 1U << 8U;           ///< `2024-01-31`
inline constexpr Readings kTimestamp = 1U << 9U;      ///< `2024-01-31 09:05:00`
inline constexpr Readings kIsoTimestamp = 1U << 10U;  ///< `2024-01-31T09:05:00.5+01:00`
inline constexpr Readings kDayFirst = 1U << 11U;      ///< `31/01/2024`, with or without a time
inline constexpr Readings kMonthFirst = 1U << 12U;
inline constexpr Readings kShortYear = 1U << 13U;  ///< `31/01/24`
// These say which narrower types would keep the value. They mean something only beside one of the readings above.
inline constexpr Readings kShortFloat = 1U << 14U;  ///< A float of 32 bits prints as the same number.
inline constexpr Readings kShortTime = 1U << 15U;   ///< As in SeedType::kShortDate or SeedType::kShortTimestamp.
inline constexpr Readings kMicroseconds = 1U << 16U;
inline constexpr Readings kAll = ~Readings{0};

}  // namespace reading

Readings readings_of(std::string_view cell);

/// The cell as SQL reads it, given one reading that it has: kDecimalComma, kGrouped, kDayFirst, kMonthFirst,
/// kIsoTimestamp, which moves a time with an offset to UTC, or kInt64, which writes `1.0` and `1e3` as digits alone.
/// Any other leaves it as it is.
std::string_view respell(std::string_view cell, Readings reading, std::string& buffer);

}  // namespace flowstone
