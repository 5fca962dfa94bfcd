#pragma once

#include <cstddef>
#include <vector>

#include "jinja/value.h"

namespace flowstone {

/// The positions of the post-hooks that do nothing but change the rows of the model's own table, such as `optimize
/// table {{ this }} final`. Tests must see what those do, so they can be run on a preview. The list ends at the first
/// other hook but for a `grant`, since a later one may need what that hook makes.
std::vector<std::size_t> hooks_on_own_rows(const jinja::Values& hooks);

}  // namespace flowstone
