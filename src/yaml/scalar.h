#pragma once

#include <string_view>

#include "jinja/value.h"

namespace flowstone {

/// What YAML 1.1 makes of unquoted text: None, a bool, a number, a date or a datetime. Absent if it is a string.
/// Throws for a date that the calendar lacks.
jinja::Value resolve_yaml_scalar(std::string_view text);

}  // namespace flowstone
