#include "materialize/seed/cell.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "base/text.h"

namespace flowstone {
namespace {

using namespace reading;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Consumes a text from the left. Once a step fails, `ok` stays false.
struct Scanner {
  std::string_view rest;
  bool ok = true;

  std::string_view digits() {
    const std::string_view taken = rest.substr(0, std::ranges::find_if_not(rest, is_digit) - rest.begin());
    rest.remove_prefix(taken.size());
    return taken;
  }

  int number(std::size_t fewest, std::size_t most) {
    const std::string_view taken = digits();
    int value = 0;
    ok = ok && taken.size() >= fewest && taken.size() <= most;
    std::from_chars(taken.begin(), taken.end(), value);
    return value;
  }

  /// The next character if it is one of these, else 0.
  char accept(std::string_view choices) {
    const char next = rest.empty() || std::ranges::count(choices, rest[0]) == 0 ? '\0' : rest[0];
    if (next != '\0') rest.remove_prefix(1);
    return next;
  }

  void expect(char wanted) { ok = accept({&wanted, 1}) != '\0' && ok; }
  bool done() const { return ok && rest.empty(); }
};

Readings short_float_reading(double value) {
  if (!std::isfinite(value)) return kShortFloat;
  if (std::abs(value) > std::numeric_limits<float>::max()) return 0;
  std::array<char, 32> text{};
  double printed = 0;
  std::from_chars(text.begin(), std::to_chars(text.begin(), text.end(), static_cast<float>(value)).ptr, printed);
  return printed == value ? kShortFloat : 0;
}

Readings whole_readings(std::string_view text) {
  constexpr std::size_t kMostDigits = 38;
  constexpr std::int64_t kLargestExactFloat = std::int64_t{1} << 53;
  std::int64_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ec != std::errc())
    return text.size() <= kMostDigits ? kInt128 : 0;
  const bool exact = value <= kLargestExactFloat && value >= -kLargestExactFloat;
  const bool exact_when_short = exact && static_cast<std::int64_t>(static_cast<float>(value)) == value;
  return kInt128 | kInt64 | (exact ? kFloat : 0) | (exact_when_short ? kShortFloat : 0) |
         (value == static_cast<std::int32_t>(value) ? kInt32 : 0);
}

Readings plain_readings(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits.empty() || (digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]))) return 0;
  if (std::ranges::all_of(digits, is_digit)) return whole_readings(text);
  double value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end() || text.ends_with(')')) return 0;
  // Judged by the digits too, since 1.00000000000000001 is whole as a double.
  const std::string_view fraction = text.substr(std::min(text.find('.'), text.size() - 1) + 1);
  const bool whole =
      value == std::floor(value) && std::abs(value) < 1e15 &&
      (text.find_first_of("eE") != std::string_view::npos || fraction.find_first_not_of('0') == std::string_view::npos);
  return whole ? whole_readings(std::to_string(static_cast<std::int64_t>(value))) : kFloat | short_float_reading(value);
}

/// Digits in groups of three or in none, then perhaps a fraction.
bool is_spelled_with(std::string_view text, char group, char point) {
  Scanner scanner{text};
  scanner.accept("+-");
  const std::string_view lead = scanner.digits();
  if (lead.empty() || (lead.size() > 1 && lead[0] == '0')) return false;
  while (lead.size() <= 3 && lead != "0" && scanner.accept({&group, 1}) != '\0') scanner.number(3, 3);
  if (scanner.accept({&point, 1}) != '\0' && scanner.digits().empty()) return false;
  return scanner.done();
}

bool is_number_like(std::string_view text) {
  for (const std::string_view sign : {"-", "+", "$", "€", "£", "¥"}) {
    if (text.starts_with(sign)) text.remove_prefix(sign.size());
  }
  for (const std::string_view sign : {"%", "€", " "}) {
    if (text.ends_with(sign)) text.remove_suffix(sign.size());
  }
  return !text.empty() && is_digit(text[0]) && text.find_first_not_of("0123456789,._") == std::string_view::npos &&
         (std::ranges::count(text, '.') <= 1 || is_spelled_with(text, '.', ','));
}

bool is_date(int year, int month, int day) {
  return year > 0 &&
         std::chrono::year_month_day(std::chrono::year(year), std::chrono::month(month), std::chrono::day(day)).ok();
}

/// `2024-01-31`, perhaps with a time.
struct IsoCell {
  Readings readings = 0;
  std::chrono::sys_seconds utc;
  std::string_view fraction;
  bool shifted = false;
};

Readings width_readings(std::chrono::sys_seconds time, std::string_view fraction) {
  const std::size_t digits = fraction.find_last_not_of('0') + 1;
  const bool is_short = digits == 0 && std::in_range<std::uint32_t>(time.time_since_epoch().count());
  return (is_short ? kShortTime : 0) | (digits <= 6 ? kMicroseconds : 0);
}

IsoCell parse_iso(std::string_view text) {
  Scanner scanner{text};
  const int year = scanner.number(4, 4);
  scanner.expect('-');
  const int month = scanner.number(1, 2);
  scanner.expect('-');
  const int day = scanner.number(1, 2);
  if (!scanner.ok || !is_date(year, month, day)) return {};
  using namespace std::chrono;
  const sys_days date = std::chrono::year(year) / month / day;
  if (scanner.done()) return {kDate | (std::in_range<std::uint16_t>(date.time_since_epoch().count()) ? kShortTime : 0)};

  const char separator = scanner.accept(" T");
  const int hour = scanner.number(1, 2);
  scanner.expect(':');
  const int minute = scanner.number(1, 2);
  const bool has_seconds = scanner.accept(":") != '\0';
  const int second = has_seconds ? scanner.number(1, 2) : 0;
  if (separator == '\0' || hour > 23 || minute > 59 || second > 59) return {};
  const sys_seconds local = date + hours(hour) + minutes(minute) + seconds(second);
  if (separator == ' ' && has_seconds && scanner.done()) return {kTimestamp | width_readings(local, "")};

  IsoCell cell{separator == 'T' ? kIsoTimestamp : 0};
  if (has_seconds && scanner.accept(".") != '\0') cell.fraction = scanner.digits();
  int offset = 0;
  if (const char sign = scanner.accept("Z+-"); sign == '+' || sign == '-') {
    const bool packed = scanner.rest.size() == 4;
    const int first = scanner.number(2, 4);
    offset =
        packed ? first / 100 * 60 + first % 100 : first * 60 + (scanner.accept(":") != '\0' ? scanner.number(2, 2) : 0);
    offset *= sign == '-' ? -1 : 1;
  }
  if (!scanner.done()) return {};
  cell.utc = local - minutes(offset);
  cell.readings |= width_readings(cell.utc, cell.fraction);
  cell.shifted = offset != 0;
  return cell;
}

/// `31/01/2024` or `01/31/2024`, and what follows it.
struct LocalDate {
  int first = 0;
  int second = 0;
  int year = 0;
  std::string_view time;
  Readings readings = 0;
};

LocalDate parse_local(std::string_view text) {
  Scanner scanner{text};
  LocalDate date{scanner.number(1, 2)};
  const char separator = scanner.accept("/.-");
  date.second = scanner.number(1, 2);
  scanner.expect(separator);
  const std::size_t left = scanner.rest.size();
  date.year = scanner.number(2, 4);
  date.time = scanner.rest;
  if (!scanner.ok || !(date.time.empty() || date.time.starts_with(' '))) return date;
  if (left - date.time.size() < 4) {
    date.readings = kShortYear;
    return date;
  }
  if (is_date(date.year, date.second, date.first)) date.readings |= kDayFirst;
  // Nobody who puts the month first writes dots.
  if (separator != '.' && is_date(date.year, date.first, date.second)) date.readings |= kMonthFirst;
  return date;
}

}  // namespace

Readings readings_of(std::string_view cell) {
  // The commonest cells first: a plain whole number, and a date that starts with its year.
  if (cell[0] != '0' && std::ranges::all_of(cell, is_digit))
    return whole_readings(cell) | kDecimalComma | kGrouped | kNumberLike;
  if (cell.size() >= 8 && cell[4] == '-') {
    if (const Readings iso = parse_iso(cell).readings; iso != 0) return iso;
  }
  Readings found = plain_readings(cell);
  if (is_spelled_with(cell, '.', ',')) found |= kDecimalComma;
  if (is_spelled_with(cell, ',', '.')) found |= kGrouped;
  if (found != 0 || is_number_like(cell)) return found | kNumberLike;
  if (equal_ignoring_case(cell, "true") || equal_ignoring_case(cell, "false")) return kBoolean;
  return is_digit(cell[0]) ? parse_iso(cell).readings | parse_local(cell).readings : 0;
}

std::string_view respell(std::string_view cell, Readings reading, std::string& buffer) {
  if (reading == kDecimalComma) return buffer = replace_all(replace_all(cell, ".", ""), ",", ".");
  if (reading == kGrouped) return buffer = replace_all(cell, ",", "");
  if (reading == kDayFirst || reading == kMonthFirst) {
    LocalDate date = parse_local(cell);
    if (reading == kDayFirst) std::swap(date.first, date.second);
    return buffer = fmt::format("{:04}-{:02}-{:02}{}", date.year, date.first, date.second, date.time);
  }
  if (reading == kInt64 && cell.find_first_of(".eE") != std::string_view::npos &&
      (plain_readings(cell) & kInt64) != 0) {
    double value = 0;
    std::from_chars(cell.begin() + (cell.starts_with('+') ? 1 : 0), cell.end(), value);
    return buffer = std::to_string(static_cast<std::int64_t>(value));
  }
  if (reading != kIsoTimestamp) return cell;
  const IsoCell iso = parse_iso(cell);
  if (!iso.shifted) return cell;
  return buffer =
             fmt::format("{:%Y-%m-%d %H:%M:%S}.{}0+00", fmt::gmtime(iso.utc.time_since_epoch().count()), iso.fraction);
}

}  // namespace flowstone
