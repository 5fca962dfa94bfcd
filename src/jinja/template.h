#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/source.h"
#include "jinja/value.h"

namespace flowstone::jinja {

struct Program;

/// Compiled code. It never changes, so any number of threads may run it at once.
using Template = std::shared_ptr<const Program>;

/// Compiles the source's text from `begin` to `end`, or throws an Error with its place. As in Jinja, one final line
/// break is dropped. `{% do %}`, `{% break %}` and `{% continue %}` are understood, and a call of `return(x)` leaves
/// the enclosing macro with the value x.
Template compile(SourcePtr source, std::size_t begin = 0, std::size_t end = std::string::npos);

/// Compiles one definition, `{% tag name(parameters) %}...{% endtag %}`, into a callable called `name`, whatever the
/// tag is. If no parenthesis follows the name in the opening tag, the rest of that tag is ignored and there are no
/// parameters. The macro holds no state: its global names are those of the Vm that calls it, and they are told `id`.
Value compile_macro(SourcePtr source, std::size_t begin, std::size_t end, std::string_view name, Value id = {});

/// Whether the text has any Jinja delimiter.
bool has_markup(std::string_view text);

}  // namespace flowstone::jinja
