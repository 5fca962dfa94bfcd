#pragma once

#include <string_view>

#include "context/context.h"

// The objects through which a template reaches names by attribute or key.
namespace flowstone {

/// `dbt`, `dbt_utils` and so on: one package's macros.
Value package_namespace(Context& context, std::string_view package);
/// `context`: every global name.
Value context_namespace(Context& context);
/// `builtins`: every global name, with the value that it has where no macro hides it.
Value builtins_namespace(Context& context);

/// The value of `context_macro_stack`.
Value macro_stack_value(Context& context);

/// The built-in macro that does the work of a `default__x` or `<engine>__x` that dbt has and Flowstone does not; null
/// if there is none. Overrides call such names to fall back on the original.
const Macro* stand_in(const Runtime& runtime, std::string_view name);

}  // namespace flowstone
