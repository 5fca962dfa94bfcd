#pragma once

#include <string>
#include <string_view>

#include "engine/unique_key.h"

namespace flowstone {

/// A few of the keys that more than one row has, each on a new line with its count; "" if there are none. `rows` is
/// what follows `from`.
std::string repeated_keys(Executor& db, const Dialect& dialect, std::string_view rows, const Key& key);

}  // namespace flowstone
