#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "jinja/value.h"

namespace flowstone::unit {

using Rows = std::vector<jinja::Values>;

/// A table of the rows that one side has more often than the other, or "" if there are none. Order does not count.
/// Each row has a cell for each name, and a column has one type on both sides.
std::string difference(const Strings& names, const Rows& expected, const Rows& actual);

}  // namespace flowstone::unit
