#pragma once

#include <string>
#include <string_view>

#include "engine/dialect.h"

namespace flowstone {

/// Replaces each `marker` (`?` or `%s`) outside quotes and comments with the next value, as a literal. Throws unless
/// there are as many markers as values.
std::string bind_values(std::string_view sql, std::string_view marker, const jinja::Values& values,
                        const Dialect& dialect);

}  // namespace flowstone
