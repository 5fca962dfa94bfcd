#pragma once

#include <span>

#include "jinja/object.h"

namespace flowstone {

/// The methods of `adapter` through which the built-in macros check and write tables, for Runtime::write_methods. So a
/// project's own materializations, hooks and operations run the same code as the built-in materializations.
std::span<const jinja::NamedMethod> write_methods();

}  // namespace flowstone
