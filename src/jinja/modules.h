#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "jinja/value.h"

// Python's `datetime`, `pytz`, `re` and `itertools`, and the values that a host makes of database cells.
namespace flowstone::jinja {

/// The module of this name, or absent. Modules never change, so all threads may share them.
Value find_module(std::string_view name);

// These three functions throw for a value outside Python's range: the years 1 to 9999, and 00:00 to before 24:00.
Value make_date(std::int64_t days_since_1970);
Value make_time(std::int64_t microseconds_since_midnight);
/// A naive datetime; or, with a zone name, that instant as an aware datetime in that pytz zone.
Value make_datetime(std::int64_t microseconds_since_1970, std::string_view zone = {});
Value make_timedelta(std::int64_t days, std::int64_t microseconds);
/// Python's `Decimal(text)`.
Value make_decimal(std::string_view text);
/// For a date, datetime or time, its `isoformat()`.
std::optional<std::string> iso_format(const Value& value);
/// For a date or datetime, its microseconds since 1970. One with no zone is taken to be in UTC.
std::optional<std::int64_t> instant_of(const Value& value);

bool is_decimal(const Value& value);
/// Python's `round(decimal, places)`: a Decimal, with halves going to the even digit.
Value round_decimal(const Value& decimal, std::int64_t places);
/// Python's `math.floor` and `math.ceil` of a Decimal: integers.
Value floor_decimal(const Value& decimal);
Value ceil_decimal(const Value& decimal);

}  // namespace flowstone::jinja
