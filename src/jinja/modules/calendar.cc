#include "jinja/modules/calendar.h"

#include <cctz/civil_time.h>

#include "base/error.h"

namespace flowstone::jinja::calendar {
namespace {

constexpr cctz::civil_day kEpoch(1970, 1, 1);

void check_year(std::int64_t year) {
  if (year < 1 || year > 9999) throw compilation_error("year {} is out of range", year);
}

void check_field(std::string_view name, std::int64_t value, std::int64_t low, std::int64_t high) {
  if (value < low || value > high) throw compilation_error("{} must be in {}..{}", name, low, high);
}

}  // namespace

Fields to_fields(std::int64_t microseconds) {
  const cctz::civil_day date = kEpoch + floor_divide(microseconds, kDay);
  const std::int64_t time = floor_modulo(microseconds, kDay);
  return {date.year(),         date.month(),        date.day(),    time / kHour,
          time / kMinute % 60, time / kSecond % 60, time % kSecond};
}

std::int64_t from_fields(const Fields& fields) {
  check_year(fields.year);
  check_field("month", fields.month, 1, 12);
  const cctz::civil_day first(fields.year, fields.month, 1);
  if (fields.day < 1 || fields.day > cctz::civil_day(fields.year, fields.month + 1, 1) - first) {
    throw compilation_error("day is out of range for month");
  }
  check_field("hour", fields.hour, 0, 23);
  check_field("minute", fields.minute, 0, 59);
  check_field("second", fields.second, 0, 59);
  check_field("microsecond", fields.microsecond, 0, kSecond - 1);
  return (first - kEpoch + fields.day - 1) * kDay + fields.hour * kHour + fields.minute * kMinute +
         fields.second * kSecond + fields.microsecond;
}

int weekday(std::int64_t days) { return static_cast<int>(floor_modulo<std::int64_t>(days + 3, 7)); }

std::int64_t new_year(std::int64_t year) { return cctz::civil_day(year, 1, 1) - kEpoch; }

std::int64_t iso_new_year(std::int64_t year) {
  const std::int64_t fourth_of_january = new_year(year) + 3;
  return fourth_of_january - weekday(fourth_of_january);
}

IsoWeek to_iso_week(std::int64_t days) {
  const std::int64_t thursday = days - weekday(days) + 3;
  const std::int64_t year = (kEpoch + thursday).year();
  return {year, (thursday - new_year(year)) / 7 + 1, weekday(days) + 1};
}

std::int64_t from_iso_week(const IsoWeek& date) {
  check_year(date.year);
  check_field("week", date.week, 1, (iso_new_year(date.year + 1) - iso_new_year(date.year)) / 7);
  check_field("weekday", date.weekday, 1, 7);
  return iso_new_year(date.year) + (date.week - 1) * 7 + date.weekday - 1;
}

}  // namespace flowstone::jinja::calendar
