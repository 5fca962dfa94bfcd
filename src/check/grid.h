#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/clock.h"

// The arithmetic of periods: which of them lie within which, also after a lookback has moved them.
namespace flowstone::check {

inline constexpr Instant kSecond = 1'000'000;
inline constexpr Instant kDay = 86'400 * kSecond;

/// An interval, or a bare number.
struct Amount {
  double microseconds = 0;
  double months = 0;
  double number = 0;

  bool is_number() const { return microseconds == 0 && months == 0; }
  Amount operator+(const Amount& other) const;
  Amount operator*(double factor) const;
};

/// One of the unit that the text names somewhere, as `toStartOfDay` and `days` do.
std::optional<Amount> unit_in(std::string_view text);
/// Reads a text such as `3` or `3 days`.
std::optional<Amount> read_amount(std::string_view text);

/// The instants at which the periods of one kind start. With no length it has every instant.
struct Grid {
  Instant step = 0;         ///< The length of a period, unless that is counted in months.
  std::int64_t months = 0;  ///< The months of a period.
  Instant phase = 0;        ///< How long after 1970, or after the first of a month, a period starts.

  /// Weeks start on Monday.
  static Grid of(const Amount& length);
  static Grid days() { return {.step = kDay}; }

  bool is_exact() const { return step == 0 && months == 0; }
  /// In microseconds, with 30 days to a month.
  double length() const;
  /// Whether each period lies within one of the other's. Days do so in months, and weeks do not.
  bool nests_in(const Grid& other) const;
  bool has(Instant instant) const;
  /// Where its instants lie once the interval is added to them.
  Grid shifted(const Amount& by) const;
  bool operator==(const Grid&) const = default;
};

/// Rounded, and within a range in which sums cannot overflow.
Instant to_instant(double microseconds);

}  // namespace flowstone::check
