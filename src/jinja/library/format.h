#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jinja/value.h"

// The layout of one value, for both `%` and `format`.
namespace flowstone::jinja {

/// `[[fill]align][sign][z][#][0][width][grouping][.precision][type]`. A character that was not given is 0.
struct FormatSpec {
  std::string_view fill = " ";
  char align = 0;
  char sign = 0;
  bool no_negative_zero = false;
  bool alternate = false;
  bool zero = false;
  std::size_t width = 0;
  char grouping = 0;
  std::optional<std::size_t> precision;
  char type = 0;
};

/// Removes and returns the first character of `text` if it is one of `choices`; else 0.
char take_one_of(std::string_view& text, std::string_view choices);
/// Removes and returns the number that `text` starts with.
std::optional<std::size_t> take_number(std::string_view& text);

std::string format_text(std::string_view text, const FormatSpec& spec);
/// Formats an integer. The spec's precision is the least number of digits.
std::string format_integer(const Value& integer, const FormatSpec& spec);
std::string format_float(double number, const FormatSpec& spec);

}  // namespace flowstone::jinja
