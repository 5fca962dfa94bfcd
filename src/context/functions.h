#pragma once

#include <string_view>

#include "jinja/object.h"

namespace flowstone {

/// The functions of dbt's context that depend on their arguments alone: `fromjson`, `zip`, `local_md5` and so on.
/// Null if there is none of this name.
jinja::Method find_pure_function(std::string_view name);

/// The value of `exceptions`.
jinja::Value exceptions_value();

}  // namespace flowstone
