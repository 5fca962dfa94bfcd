#include "materialize/seed/precision.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

namespace flowstone {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";

/// A number's decimal places: 2 for `1.250`, 3 for `1e-3`, and none for `1.5e1` or for the date `2026.01.31`.
int places_of(std::string_view number) {
  const std::size_t mark = std::min(number.find_first_of("eE"), number.size());
  const std::string_view digits = number.substr(0, mark);
  const std::size_t last = digits.find_last_not_of("0.");
  if (last == kNone || std::ranges::count(digits, '.') > 1) return 0;
  std::string_view power = number.substr(std::min(mark + 1, number.size()));
  if (power.starts_with('+')) power.remove_prefix(1);
  std::int16_t exponent = 0;
  std::from_chars(power.begin(), power.end(), exponent);
  const auto point = static_cast<int>(std::min(digits.find('.'), digits.size()));
  const auto end = static_cast<int>(last);
  return std::max(0, (end > point ? end - point : end + 1 - point) - exponent);
}

int most_places(std::string_view text) {
  constexpr std::string_view kInNumber = "0123456789.";
  int most = 0;
  if (text.find_first_of(".eE") == kNone) return most;
  for (std::size_t start = 0, end = 0; (start = text.find_first_of(kInNumber, end)) != kNone;) {
    end = std::min(text.find_first_not_of(kInNumber, start), text.size());
    if (end + 2 <= text.size() && (text[end] == 'e' || text[end] == 'E'))
      end = std::min(text.find_first_not_of(kDigits, end + 2), text.size());
    most = std::max(most, places_of(text.substr(start, end - start)));
  }
  return most;
}

/// Looks at the first `h:mm` alone, since a later one may be an offset.
bool has_time_of_day(std::string_view text) {
  std::size_t colon = text.find(':');
  while (colon != kNone && (colon == 0 || !contains(kDigits, text.substr(colon - 1, 1))))
    colon = text.find(':', colon + 1);
  if (colon == kNone) return false;
  const std::size_t start = text.find_last_not_of(kDigits, colon - 1) + 1;
  const std::string_view time = text.substr(start, text.find_first_not_of("0123456789:.", colon) - start);
  return time.find_first_of("123456789") != kNone;
}

bool starts_with_day(std::string_view text) {
  return text.find_first_not_of(kDigits) == 4 && (text[4] == '-' || text[4] == '/');
}

/// Whether the type is a time of day, or is built of exact numbers and times, as `integer[]` is.
bool has_exact_parts(std::string_view type, const Dialect& dialect) {
  bool found = false;
  for (const SqlToken& token : tokenize_sql(type, dialect.traits().syntax)) {
    if (token.kind != SqlToken::Kind::kWord) continue;
    const TypeFamily family = dialect.family(token.text);
    const std::string word = lower(token.text);
    if (family == TypeFamily::kFloat || word == "interval") return false;
    found = found || word.starts_with("time") || (family != TypeFamily::kOther && family != TypeFamily::kText);
  }
  return found;
}

/// 1 for a number past the range of a float of 32 bits, and 2 for one past that of 64.
int magnitude_of(std::string_view text) {
  if (std::ssize(text) <= std::numeric_limits<float>::max_exponent10 && text.find_first_of("eE") == kNone) return 0;
  const double value = std::abs(std::strtod(std::string(text).c_str(), nullptr));
  return (value > std::numeric_limits<float>::max() ? 1 : 0) + (std::isinf(value) ? 1 : 0);
}

/// How much of the detail the text has: its decimal places without final zeros, or 1 for a day or a time after
/// midnight.
int amount_of(Detail detail, std::string_view text) {
  if (detail == Detail::kMagnitude) return magnitude_of(text);
  if (detail == Detail::kPlaces) return most_places(text);
  return (detail == Detail::kTimeOfDay ? has_time_of_day(text) : starts_with_day(text)) ? 1 : 0;
}

}  // namespace

bool FinestCells::Cell::is_kept_in(std::string_view stored) const {
  if (detail == Detail::kMagnitude) return !contains(stored, "inf");
  // A time that is moved to another zone may become midnight.
  return detail == Detail::kTimeOfDay ? contains(stored, ":") : amount_of(detail, stored) >= amount;
}

void FinestCells::add(std::string_view cell, std::size_t offset) {
  for (Cell& finest : cells_) {
    const int amount = amount_of(finest.detail, cell);
    if (amount > finest.amount) finest = {finest.detail, amount, std::string(cell), offset};
  }
}

std::vector<FinestCells::Cell> FinestCells::at_risk(std::string_view type, const Dialect& dialect) const {
  const TypeFamily family = dialect.family(type);
  std::vector<Cell> found;
  for (const Cell& cell : cells_) {
    if (cell.amount == 0) continue;
    const bool is_exact = has_exact_parts(type, dialect);
    const bool applies =
        cell.detail == Detail::kMagnitude
            ? family == TypeFamily::kFloat
            : is_exact && (family == TypeFamily::kOther ||
                           cell.detail == (family == TypeFamily::kDate ? Detail::kTimeOfDay : Detail::kPlaces));
    if (applies) found.push_back(cell);
  }
  return found;
}

std::string FinestCells::with_enough_places(std::string_view type) const {
  constexpr int kMostDigits = 38;
  const auto number_after = [&](char mark) {
    const std::string_view rest = trim(type.substr(type.find(mark) + 1));
    int number = 0;
    std::from_chars(rest.begin(), rest.end(), number);
    return number;
  };
  const int places = cells_.at(static_cast<std::size_t>(Detail::kPlaces)).amount;
  const int digits = number_after('(') - number_after(',') + places;
  return places > number_after(',') && digits <= kMostDigits ? fmt::format("Decimal({}, {})", digits, places) : "";
}

}  // namespace flowstone
