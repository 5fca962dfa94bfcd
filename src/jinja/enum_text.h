#pragma once

#include <string_view>

#include "jinja/value.h"

namespace flowstone::jinja {

/// A member of one of Python's `StrEnum`s: a string like any other, but with the attribute `value`. It is never freed,
/// so the spellings must be few.
Value enum_text(std::string_view text);
bool is_enum_text(const Value& value);

}  // namespace flowstone::jinja
