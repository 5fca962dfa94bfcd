#pragma once

#include <span>
#include <string_view>

#include "jinja/object.h"

// Template objects that need no C++ class of their own. Their names and method tables must outlive them, so use
// literals and constants.
namespace flowstone {

using Methods = std::span<const jinja::NamedMethod>;

/// An object whose attributes are the entries of a dict. If its `_message` is set, that is how it prints.
jinja::Value make_record(std::string_view type_name, jinja::Value attributes, Methods methods = {});
/// The dict of a record; absent for any other value.
jinja::Value record_attributes(const jinja::Value& value);

/// A function with no state. It gets None as `self`.
jinja::Value make_callable(std::string_view name, jinja::Method function, Methods methods = {});

}  // namespace flowstone
