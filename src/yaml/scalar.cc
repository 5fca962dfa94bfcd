#include "yaml/scalar.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <limits>
#include <string>

#include "base/error.h"
#include "base/text.h"
#include "jinja/builtins.h"
#include "jinja/modules.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Value;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kDigitsOrUnderscore = "0123456789_";
/// Longer text is a string, whatever it looks like.
constexpr std::size_t kLongestNumber = 4000;

/// Takes pieces off the front of a text.
struct Reader {
  bool take(std::string_view any_of) { return !run(any_of, 1).empty(); }
  std::string_view run(std::string_view any_of, std::size_t most = std::string_view::npos) {
    const std::string_view taken = rest.substr(0, std::min(most, rest.find_first_not_of(any_of)));
    rest.remove_prefix(taken.size());
    return taken;
  }
  /// Reads a number of `fewest` to `most` digits. Returns -1 if there are too few.
  int number(std::size_t fewest, std::size_t most) {
    const std::string_view digits = run(kDigits, most);
    return digits.size() < fewest ? -1 : std::stoi(std::string(digits));
  }

  std::string_view rest;
};

/// Whether the text is this word in lower case, in upper case or capitalised.
bool is_word(std::string_view text, std::string_view word) {
  if (!equal_ignoring_case(text, word)) return false;
  return text.substr(1) == word.substr(1) || text == upper(word);
}

Value resolve_word(std::string_view text) {
  if (text.empty() || text == "~" || is_word(text, "null")) return {};
  if (is_word(text, "true") || is_word(text, "yes") || is_word(text, "on")) return true;
  if (is_word(text, "false") || is_word(text, "no") || is_word(text, "off")) return false;
  return Value::absent();
}

Value integer(std::string_view prefix, std::string_view digits, std::string_view allowed) {
  if (digits.empty() || digits.find_first_not_of(allowed) != std::string_view::npos) return Value::absent();
  return jinja::parse_literal(std::string(prefix) + replace_all(digits, "_", ""));
}

double real(std::string_view text) { return std::strtod(replace_all(text, "_", "").c_str(), nullptr); }

/// `1:30` is 90, and `1:30.5` is 90.5.
Value sexagesimal(std::string_view head, Reader reader) {
  const std::string digits = replace_all(head, "_", "");
  Value total = jinja::parse_literal(digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1)));
  while (reader.take(":")) {
    const int part = reader.number(1, 2);
    if (part < 0 || part > 59) return Value::absent();
    total = jinja::binary(jinja::BinaryOp::kAdd, jinja::binary(jinja::BinaryOp::kMultiply, total, 60), part);
  }
  if (reader.rest.empty()) return head.starts_with('0') ? Value::absent() : total;
  const std::string_view fraction = reader.rest;
  if (!reader.take(".")) return Value::absent();
  reader.run(kDigitsOrUnderscore);
  return reader.rest.empty() ? jinja::binary(jinja::BinaryOp::kAdd, total, real(fraction)) : Value::absent();
}

Value unsigned_number(std::string_view text, bool had_sign) {
  if (text.starts_with('.') && is_word(text.substr(1), "inf")) return std::numeric_limits<double>::infinity();
  if (text.starts_with("0b")) return integer("0b", text.substr(2), "01_");
  if (text.starts_with("0x")) return integer("0x", text.substr(2), "0123456789abcdefABCDEF_");
  Reader reader{text};
  const std::string_view head = reader.run(kDigitsOrUnderscore);
  if (head.starts_with('_')) return Value::absent();
  if (reader.rest.empty()) {
    return head.starts_with('0') ? integer("0o", head, "01234567_") : integer("", head, kDigitsOrUnderscore);
  }
  if (!head.empty() && reader.rest.starts_with(':')) return sexagesimal(head, reader);
  if (!reader.take(".") || (head.empty() && (had_sign || !reader.take(kDigits)))) return Value::absent();
  reader.run(kDigitsOrUnderscore);
  if (reader.take("eE") && (!reader.take("+-") || reader.run(kDigits).empty())) return Value::absent();
  return reader.rest.empty() ? Value(real(text)) : Value::absent();
}

Value resolve_number(std::string_view text) {
  if (text == ".nan" || text == ".NaN" || text == ".NAN") return std::numeric_limits<double>::quiet_NaN();
  const bool has_sign = text.starts_with('-') || text.starts_with('+');
  Value number = unsigned_number(text.substr(has_sign ? 1 : 0), has_sign);
  return text.starts_with('-') && !number.is_absent() ? jinja::unary(jinja::UnaryOp::kNegate, number) : number;
}

struct TimeOfDay {
  bool well_formed = false;
  bool exists = false;
  bool has_zone = false;
  std::int64_t microseconds = 0;  ///< In UTC, if it has a zone.
};

TimeOfDay read_time(Reader reader) {
  if (!reader.take("Tt") && reader.run(" \t").empty()) return {};
  const int hour = reader.number(1, 2);
  const int minute = reader.take(":") ? reader.number(2, 2) : -1;
  const int second = reader.take(":") ? reader.number(2, 2) : -1;
  std::string fraction(reader.take(".") ? reader.run(kDigits) : "");
  fraction.resize(6, '0');
  reader.run(" \t");
  const bool has_zone = !reader.rest.empty();
  const bool west = reader.rest.starts_with('-');
  int zone_hours = 0;
  int zone_minutes = 0;
  if (!reader.take("Z") && reader.take("+-")) {
    zone_hours = reader.number(1, 2);
    if (reader.take(":")) zone_minutes = reader.number(2, 2);
  }
  const std::int64_t minutes = hour * 60 + minute + (west ? 1 : -1) * (zone_hours * 60 + zone_minutes);
  return {reader.rest.empty() && std::min({hour, minute, second, zone_hours, zone_minutes}) >= 0,
          hour < 24 && minute < 60 && second < 60, has_zone, (minutes * 60 + second) * 1'000'000 + std::stoi(fraction)};
}

Value resolve_timestamp(std::string_view text) {
  constexpr std::int64_t kMicrosecondsPerDay = 86'400'000'000;
  Reader reader{text};
  const int year = reader.number(4, 4);
  const int month = reader.take("-") ? reader.number(1, 2) : -1;
  const int day = reader.take("-") ? reader.number(1, 2) : -1;
  const bool is_date = reader.rest.empty() && text.size() == std::string_view("2000-01-01").size();
  const TimeOfDay time = read_time(reader);
  if (std::min({year, month, day}) < 0 || (!is_date && !time.well_formed)) return Value::absent();
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (year == 0 || !date.ok() || (!is_date && !time.exists)) {
    throw parsing_error("'{}' looks like a date, but there is no such date or time.", text)
        .hint("Correct it, or put it in quotes to make it text.");
  }
  const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  if (is_date) return jinja::make_date(days);
  return jinja::make_datetime(days * kMicrosecondsPerDay + time.microseconds, time.has_zone ? "UTC" : "");
}

}  // namespace

Value resolve_yaml_scalar(std::string_view text) {
  if (text.find_first_of("0123456789+-.") != 0) return text.size() <= 5 ? resolve_word(text) : Value::absent();
  if (text.size() > kLongestNumber) return Value::absent();
  Value number = resolve_number(text);
  return number.is_absent() ? resolve_timestamp(text) : number;
}

}  // namespace flowstone
