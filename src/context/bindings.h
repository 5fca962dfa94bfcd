#pragma once

#include <string>
#include <string_view>

#include "engine/dialect.h"

namespace flowstone {

/// The SQL with a literal for each `marker` (`?` or `%s`) outside quotes and comments. Throws unless there are as many
/// of them as values.
std::string bind_values(std::string_view sql, std::string_view marker, const jinja::Values& values,
                        const Dialect& dialect);

}  // namespace flowstone
