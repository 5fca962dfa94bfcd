#pragma once

#include "context/runtime.h"

namespace flowstone {

/// The value of `adapter`. While a project is parsed, the methods that need the database give empty answers.
jinja::Value adapter_value(const Runtime& runtime);

}  // namespace flowstone
