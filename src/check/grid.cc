#include "check/grid.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/text.h"

namespace flowstone::check {
namespace {

constexpr Instant kWeek = 7 * kDay;
/// 1970 began on a Thursday.
constexpr Instant kFirstMonday = 4 * kDay;

/// A name comes before those that are a part of it.
constexpr auto kUnits = std::to_array<std::pair<std::string_view, Amount>>({
    {"nanosecond", {0.001}},
    {"microsecond", {1}},
    {"millisecond", {1000}},
    {"second", {1e6}},
    {"fiveminute", {300e6}},
    {"tenminute", {600e6}},
    {"fifteenminute", {900e6}},
    {"minute", {60e6}},
    {"hour", {3600e6}},
    {"week", {604'800e6}},
    {"day", {86'400e6}},
    {"month", {.months = 1}},
    {"quarter", {.months = 3}},
    {"year", {.months = 12}},
});

}  // namespace

Amount Amount::operator+(const Amount& other) const {
  return {microseconds + other.microseconds, months + other.months, number + other.number};
}

Amount Amount::operator*(double factor) const { return {microseconds * factor, months * factor, number * factor}; }

std::optional<Amount> unit_in(std::string_view text) {
  const auto* found = std::ranges::find_if(kUnits, [&](const auto& unit) { return contains(text, unit.first); });
  return found == kUnits.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Amount> read_amount(std::string_view text) {
  Amount sum;
  std::optional<double> count;
  for (const std::string& word : split(trim(text), ' ')) {
    double number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    const std::string_view rest(end, word.data() + word.size());
    if (error == std::errc()) count = number;
    if (rest.empty()) continue;
    const std::optional<Amount> unit = unit_in(rest);
    if (!unit || !count) return std::nullopt;
    sum = sum + (*unit * *count);
    count.reset();
  }
  sum.number = count.value_or(0);
  return text.empty() ? std::nullopt : std::optional(sum);
}

Instant to_instant(double microseconds) {
  constexpr double kMost = 1e18;
  return std::isnan(microseconds) ? 0 : std::llround(std::clamp(microseconds, -kMost, kMost));
}

Grid Grid::of(const Amount& length) {
  if (length.months >= 1) return {.months = to_instant(length.months)};
  const Instant step = std::max<Instant>(to_instant(length.microseconds), 0);
  return {.step = step, .phase = step > 0 && step % kWeek == 0 ? kFirstMonday : 0};
}

double Grid::length() const { return static_cast<double>(step) + (static_cast<double>(months) * 30 * kDay); }

bool Grid::nests_in(const Grid& other) const {
  if (is_exact() || other.is_exact()) return is_exact();
  if (months > 0) return other.months > 0 && other.months % months == 0 && other.phase == phase;
  return (other.months > 0 ? kDay : other.step) % step == 0 && (other.phase - phase) % step == 0;
}

bool Grid::has(Instant instant) const {
  if (months == 0) return step == 0 || (instant - phase) % step == 0;
  if ((instant - phase) % kDay != 0) return false;
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days((instant - phase) / kDay))};
  return date.day() == std::chrono::day(1) && (static_cast<unsigned>(date.month()) - 1) % months == 0;
}

Grid Grid::shifted(const Amount& by) const {
  if (is_exact()) return *this;
  Grid out = *this;
  if (const std::int64_t moved = to_instant(by.months); moved != 0) {
    out = months > 0 ? Grid{.months = std::gcd(months, moved), .phase = phase}
                     : Grid{.step = std::gcd(step, kDay), .phase = phase};
  }
  out.phase = to_instant(static_cast<double>(out.phase) + by.microseconds);
  if (out.step > 0) out.phase = ((out.phase % out.step) + out.step) % out.step;
  return out;
}

}  // namespace flowstone::check
