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

}  // namespace flowstone
