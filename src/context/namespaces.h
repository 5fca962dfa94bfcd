#pragma once

#include <string_view>

#include "context/context.h"

// The objects through which a template reaches names by attribute or key.
namespace flowstone {

/// `dbt`, `dbt_utils` and so on: one package's macros.
Value package_namespace(Context& context, std::string_view package);
/// `context`: every global name.
Value context_namespace(Context& context);
/// `builtins`: the same, as they are where no macro hides them.
Value builtins_namespace(Context& context);

/// The value of `context_macro_stack`.
Value macro_stack_value(Context& context);

/// The built-in macro that does the work of a `default__x` or `<engine>__x` which dbt has and Flowstone needs not, or
/// null. Overrides call these by name to fall back on the original.
const Macro* stand_in(const Runtime& runtime, std::string_view name);

}  // namespace flowstone
