#pragma once

#include "context/context.h"

namespace flowstone::unit {

/// Gives the context what a test's `overrides` say: its macros, vars and environment variables.
void apply_overrides(Context& context, const Value& overrides);

}  // namespace flowstone::unit
