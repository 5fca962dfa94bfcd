#pragma once

#include "context/runtime.h"

namespace flowstone {

/// The value of `adapter`. While a project is parsed, the methods that need the database give empty answers.
jinja::Value adapter_value(const Runtime& runtime);

/// Whether a node of this package gets a macro other than the built-in one, by the name or through dispatch.
bool has_override(const Runtime& runtime, std::string_view name, std::string_view package);

}  // namespace flowstone
