#pragma once

#include <cstdint>

// The proleptic Gregorian calendar. Days and microseconds count from 1970-01-01.
namespace flowstone::jinja::calendar {

inline constexpr std::int64_t kSecond = 1'000'000;
inline constexpr std::int64_t kMinute = 60 * kSecond;
inline constexpr std::int64_t kHour = 60 * kMinute;
inline constexpr std::int64_t kDay = 24 * kHour;
/// The first and the last day that Python allows: 0001-01-01 and 9999-12-31.
inline constexpr std::int64_t kFirstDay = -719'162;
inline constexpr std::int64_t kLastDay = 2'932'896;

template <typename Integer>
constexpr Integer floor_divide(Integer a, Integer b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

template <typename Integer>
constexpr Integer floor_modulo(Integer a, Integer b) {
  return a - floor_divide(a, b) * b;
}

struct Fields {
  std::int64_t year = 1970, month = 1, day = 1, hour = 0, minute = 0, second = 0, microsecond = 0;
};

struct IsoWeek {
  std::int64_t year, week, weekday;  ///< Monday is 1.
};

Fields to_fields(std::int64_t microseconds);
/// Throws Python's error for a field that is out of range.
std::int64_t from_fields(const Fields& fields);
/// The day of the week, where Monday is 0.
int weekday(std::int64_t days);
std::int64_t new_year(std::int64_t year);
IsoWeek to_iso_week(std::int64_t days);
/// Throws for a week or a day that the year does not have.
std::int64_t from_iso_week(const IsoWeek& date);
/// The Monday that starts the first ISO week.
std::int64_t iso_new_year(std::int64_t year);

}  // namespace flowstone::jinja::calendar
