#pragma once

#include <optional>
#include <string_view>

#include "context/context.h"

namespace flowstone {

/// Renders the arguments of a generic test and sets them as `_dbt_generic_test_kwargs`, which its code passes on.
/// Does nothing for any other node. During a run, it throws if the test's macro does not exist.
void add_test_kwargs(Context& context, const Node& node);

/// Whether an argument is a bare call, such as `ref('orders')`, which is rendered as if it were in `{{ }}`.
bool is_bare_call(std::string_view argument);

/// The macro of the test `space.name`, or of `name` if `space` is ""; null if there is none.
const Macro* find_test_macro(const MacroIndex& macros, std::string_view space, std::string_view name,
                             std::string_view from_package);
/// The error for a generic test whose macro does not exist.
Error unknown_test_error(const Runtime& runtime, const Node& node);

}  // namespace flowstone
