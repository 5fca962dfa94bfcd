#pragma once

#include <string>
#include <string_view>

#include "jinja/object.h"

// The methods of `adapter` that need no database.
namespace flowstone {

/// Null if there is none of this name.
jinja::Method text_method(std::string_view name);

/// An argument as text, and "" if it is None or was not given.
std::string argument_text(const jinja::Value& value);

}  // namespace flowstone
