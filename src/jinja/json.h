#pragma once

#include <string>
#include <string_view>

#include "jinja/value.h"

namespace flowstone::jinja {

/// Of one value in the lenient style, which may be a whole manifest. Other JSON keeps to kMaxStringBytes.
inline constexpr std::size_t kMaxArtifactBytes = std::size_t{2} << 30U;

struct JsonStyle {
  bool sort_keys = false;
  bool ascii_only = true;
  bool compact = false;  ///< No space after `,` and `:`.
  int indent = -1;       ///< Negative for one line.
  /// For artifacts: an object that JSON has no form for is written as its text (a date in ISO form), and NaN as null.
  bool lenient = false;
};

/// Python's `json.dumps`, whose defaults these are. A byte that is no part of valid UTF-8 is written as U+FFFD.
std::string to_json(const Value& value, const JsonStyle& style = {});
void append_json(std::string& out, const Value& value, const JsonStyle& style);
/// Python's `json.loads`. Throws an Error that gives the offset.
Value from_json(std::string_view text);

}  // namespace flowstone::jinja
