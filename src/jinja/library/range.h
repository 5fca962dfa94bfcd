#pragma once

#include "jinja/object.h"

namespace flowstone::jinja {

/// The most items in a `range`. Jinja's sandbox, which dbt uses, has the same limit.
inline constexpr std::size_t kMaxRange = 100'000;

/// Python's `range(...)`.
Value make_range(const Args& args);

}  // namespace flowstone::jinja
