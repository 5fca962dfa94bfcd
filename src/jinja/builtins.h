#pragma once

#include <string>
#include <string_view>

#include "jinja/object.h"

// The library that the compiler and the VM look names up in. Its code is in library/ and modules/.
namespace flowstone::jinja {

/// A method of a string, number, list, tuple or dict; or null.
Method find_builtin_method(const Value& self, std::string_view name);
/// `range`, `dict`, `namespace`, `cycler`, `joiner` or `lipsum`; else absent.
Value find_builtin_global(std::string_view name);

/// `{% set target.name = value %}`. Throws unless the target is a namespace.
void assign_namespace(const Value& target, const Value& name, Value value);
/// Python's `format % values`.
Value percent_format(std::string_view format, const Value& values);
/// Python's `format(value, spec)`.
std::string format_value(const Value& value, std::string_view spec);
/// Python's `set(iterable)`. It iterates in insertion order.
Value make_set(const Value& iterable);
/// Python's `ast.literal_eval`, or absent if the text is no literal.
Value parse_literal(std::string_view text);

}  // namespace flowstone::jinja
