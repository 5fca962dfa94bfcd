// `fromisoformat` and `strptime`. Both describe the text by a regular expression, since a run of digits may have to be
// divided between fields in more than one way.
#include <algorithm>
#include <ctime>

#include "base/error.h"
#include "jinja/modules/moment.h"
#include "jinja/modules/regex.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

using calendar::Fields;
using calendar::kDay;

/// The value of a few digits, ignoring any other character. 0 if there are none.
std::int64_t number(std::string_view digits) {
  std::int64_t value = 0;
  for (const char c : digits) {
    if (c >= '0' && c <= '9') value = value * 10 + (c - '0');
  }
  return value;
}

std::int64_t microseconds(std::string_view fraction) {
  std::string digits(fraction);
  digits.resize(6, '0');
  return number(digits);
}

/// The groups of an ASCII expression that matches the whole text, with "" for those that took no part; or none.
std::vector<std::string_view> full_match(std::string_view expression, std::string_view text) {
  Scanner scanner(expression, kAscii | kDotAll, text);
  std::vector<std::string_view> groups;
  if (scanner.next(Anchor::kBoth)) {
    for (const Span& span : scanner.spans()) groups.push_back(span.in(text));
  }
  return groups;
}

/// "HH[:MM[:SS]][.fff]", with or without the colons.
std::optional<Fields> parse_clock(std::string_view text) {
  const auto groups = full_match(R"((\d\d)(?:(:?)(\d\d)(?:\2(\d\d))?)?(?:[.,](\d+))?)", text);
  if (groups.empty()) return std::nullopt;
  return Fields{.hour = number(groups[1]),
                .minute = number(groups[3]),
                .second = number(groups[4]),
                .microsecond = microseconds(groups[5])};
}

/// "Z", or a sign and a clock.
std::optional<std::int64_t> parse_offset(std::string_view text) {
  if (text == "Z") return 0;
  const std::optional<Fields> clock = parse_clock(text.substr(1));
  if (!clock) return std::nullopt;
  const std::int64_t size =
      ((clock->hour * 60 + clock->minute) * 60 + clock->second) * calendar::kSecond + clock->microsecond;
  return text[0] == '-' ? -size : size;
}

/// Parses an ISO time; absent if the text is not one.
Value parse_iso_time(Shape shape, std::int64_t midnight, std::string_view text) {
  const auto groups = full_match(R"(([\d:.,]+)(?: ?(Z|[-+].+))?)", text);
  const std::optional<Fields> clock = groups.empty() ? std::nullopt : parse_clock(groups[1]);
  if (!clock) return Value::absent();
  const std::int64_t wall = midnight + calendar::from_fields(*clock);
  if (groups[2].empty()) return Value::make<Moment>(shape, wall);
  const std::optional<std::int64_t> offset = parse_offset(groups[2]);
  return offset ? Value::make<Moment>(shape, wall, standard_zone(*offset)) : Value::absent();
}

/// Parses an ISO date, with a time if the shape allows one; absent if the text is not one.
Value parse_iso_date(Shape shape, std::string_view text) {
  const auto groups = full_match(R"((\d{4})(-?)(?:(\d\d)\2(\d\d)|W(\d\d)(?:\2(\d))?)(?:.(.+))?)", text);
  if (groups.empty() || (shape == Shape::kDate && !groups[7].empty())) return Value::absent();
  const std::int64_t year = number(groups[1]);
  const std::int64_t midnight =
      groups[5].empty()
          ? calendar::from_fields({year, number(groups[3]), number(groups[4])})
          : calendar::from_iso_week({year, number(groups[5]), groups[6].empty() ? 1 : number(groups[6])}) * kDay;
  return groups[7].empty() ? Value::make<Moment>(shape, midnight) : parse_iso_time(shape, midnight, groups[7]);
}

constexpr std::string_view kMonths = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";
constexpr std::string_view kWeekdays = "mon|tue|wed|thu|fri|sat|sun";

struct Directive {
  std::string_view letters;
  std::string_view expression;
};

constexpr Directive kDirectives[] = {
    {"YG", "[0-9]{4}"},
    {"y", "[0-9]{2}"},
    {"mI", "1[0-2]|0?[1-9]"},
    {"d", "3[01]|[12][0-9]|[0 ]?[1-9]"},
    {"j", "36[0-6]|3[0-5][0-9]|[12][0-9]{2}|0?[1-9][0-9]|0{0,2}[1-9]"},
    {"H", "2[0-3]|[01]?[0-9]"},
    {"M", "[0-5]?[0-9]"},
    {"S", "6[01]|[0-5]?[0-9]"},
    {"f", "[0-9]{1,6}"},
    {"UWV", "5[0-3]|[0-4]?[0-9]"},
    {"w", "[0-6]"},
    {"u", "[1-7]"},
    {"p", "[ap]m"},
    {"b", kMonths},
    {"B", "january|february|march|april|may|june|july|august|september|october|november|december"},
    {"a", kWeekdays},
    {"A", "(?:mon|tues|wednes|thurs|fri|satur|sun)day"},
    {"z", R"((?-i:Z)|[-+][0-9]{2}:?[0-5][0-9](?::?[0-5][0-9](?:\.[0-9]{1,6})?)?)"},
};

/// `%Z` knows only UTC and the machine's own zone.
std::string zone_expression() {
  tzset();
  return fmt::format("utc|gmt|{}|{}", escape_regex(tzname[0]), escape_regex(tzname[1]));
}

/// A strptime format as a regular expression, with one group per directive.
class Layout {
 public:
  explicit Layout(std::string_view format) : format_(format) { add(format); }

  std::string expression;
  std::string letters;

 private:
  void add(std::string_view format) {
    const auto is_space = [&](std::size_t i) { return format[i] == ' ' || (format[i] >= '\t' && format[i] <= '\r'); };
    for (std::size_t i = 0; i < format.size(); ++i) {
      if (format[i] == '%') {
        if (++i == format.size()) throw compilation_error("stray % in format {}", repr(format_));
        add_directive(format[i]);
      } else if (!is_space(i)) {
        expression += escape_regex(format.substr(i, 1));
      } else if (i == 0 || !is_space(i - 1)) {
        expression += "\\s+";
      }
    }
  }

  void add_directive(char letter) {
    if (letter == 'c') return add("%a %b %d %H:%M:%S %Y");
    if (letter == 'x') return add("%m/%d/%y");
    if (letter == 'X') return add("%H:%M:%S");
    if (letter == '%') return expression.push_back('%');
    const auto* known = std::ranges::find_if(
        kDirectives, [&](const Directive& each) { return each.letters.find(letter) != std::string_view::npos; });
    if (known == std::end(kDirectives) && letter != 'Z') {
      throw compilation_error("{} is a bad directive in format {}", repr(std::string(1, letter)), repr(format_));
    }
    if (letters.find(letter) != std::string::npos)
      throw compilation_error("%{} comes twice in format {}", letter, repr(format_));
    letters += letter;
    expression += fmt::format("({})", letter == 'Z' ? zone_expression() : std::string(known->expression));
  }

  std::string_view format_;
};

/// What the directives of a format found. Where two give the same field, the later one wins.
class Reading {
 public:
  void take(char letter, std::string_view text) {
    seen_ += letter;
    const std::int64_t value = number(text);
    const auto position_in = [&](std::string_view names) {
      return static_cast<std::int64_t>(names.find(lower(text.substr(0, 3))) / 4);
    };
    switch (letter) {
      case 'Y':
        fields_.year = value;
        break;
      case 'y':
        fields_.year = value + (value < 69 ? 2000 : 1900);
        break;
      case 'G':
        iso_year_ = value;
        break;
      case 'm':
        fields_.month = value;
        break;
      case 'b':
      case 'B':
        fields_.month = position_in(kMonths) + 1;
        break;
      case 'd':
        fields_.day = value;
        break;
      case 'j':
        day_of_year_ = value;
        break;
      case 'H':
      case 'I':
        fields_.hour = value;
        twelve_hours_ = letter == 'I';
        break;
      case 'p':
        afternoon_ = equal_ignoring_case(text, "pm");
        break;
      case 'M':
        fields_.minute = value;
        break;
      case 'S':
        fields_.second = value;
        break;
      case 'f':
        fields_.microsecond = microseconds(text);
        break;
      case 'a':
      case 'A':
        weekday_ = position_in(kWeekdays);
        break;
      case 'w':
      case 'u':
        weekday_ = (value + 6) % 7;
        break;
      case 'U':
      case 'W':
        week_ = value;
        week_start_ = letter == 'U' ? 6 : 0;
        break;
      case 'V':
        iso_week_ = value;
        break;
      case 'z':
        offset_ = text;
        break;
      default:
        zone_name_ = text;
    }
  }

  Value datetime() const {
    Fields fields = fields_;
    if (twelve_hours_) fields.hour = fields.hour % 12 + (afternoon_ ? 12 : 0);
    if (const std::optional<std::int64_t> day = counted_day()) {
      const Fields date = calendar::to_fields(*day * kDay);
      fields = {date.year, date.month, date.day, fields.hour, fields.minute, fields.second, fields.microsecond};
    }
    const std::int64_t wall = calendar::from_fields(fields);
    if (offset_.empty()) return Value::make<Moment>(Shape::kDateTime, wall);
    const std::optional<std::int64_t> offset = parse_offset(offset_);
    if (!offset) throw compilation_error("Inconsistent use of : in {}", offset_);
    return Value::make<Moment>(Shape::kDateTime, wall, standard_zone(*offset, std::string(zone_name_)));
  }

 private:
  bool has(std::string_view letters) const { return seen_.find_first_of(letters) != std::string::npos; }

  /// The day, if it is given by its number in the year or by a week and a weekday.
  std::optional<std::int64_t> counted_day() const {
    const bool iso = has("G") && !has("Yy");
    if (iso ? !has("V") || !has("aAwu") || has("j") : has("V") && !has("UW")) {
      throw compilation_error(
          "The ISO directives '%G' and '%V' must be used together, with a weekday and no other date");
    }
    const std::int64_t new_year = calendar::new_year(fields_.year);
    if (has("j")) return new_year + day_of_year_ - 1;
    if (has("UW") && has("aAwu")) {
      const std::int64_t lead = (calendar::weekday(new_year) - week_start_ + 7) % 7;
      const std::int64_t week_begins = week_ == 0 ? -lead : (7 - lead) % 7 + (week_ - 1) * 7;
      return new_year + week_begins + (weekday_ - week_start_ + 7) % 7;
    }
    if (iso) return calendar::iso_new_year(iso_year_) + (iso_week_ - 1) * 7 + weekday_;
    return std::nullopt;
  }

  std::string seen_;
  Fields fields_{.year = 1900};
  bool twelve_hours_ = false;
  bool afternoon_ = false;
  std::int64_t day_of_year_ = 0, weekday_ = 0, week_ = 0, week_start_ = 0, iso_year_ = 0, iso_week_ = 0;
  std::string_view offset_, zone_name_;
};

}  // namespace

Value parse_iso(Shape shape, std::string_view text) {
  Value parsed = shape == Shape::kTime ? parse_iso_time(shape, 0, text.substr(text.starts_with('T') ? 1 : 0))
                                       : parse_iso_date(shape, text);
  if (parsed.is_absent()) throw compilation_error("Invalid isoformat string: {}", repr(text));
  return parsed;
}

Value parse_datetime(std::string_view text, std::string_view pattern) {
  const Layout layout(pattern);
  Scanner scanner(layout.expression, kIgnoreCase | kAscii, text);
  if (!scanner.next(Anchor::kStart))
    throw compilation_error("time data {} does not match format {}", repr(text), repr(pattern));
  const std::vector<Span>& spans = scanner.spans();
  if (spans[0].end != text.size()) throw compilation_error("unconverted data remains: {}", text.substr(spans[0].end));
  Reading reading;
  for (std::size_t i = 0; i < layout.letters.size(); ++i) reading.take(layout.letters[i], spans[i + 1].in(text));
  return reading.datetime();
}

}  // namespace flowstone::jinja
