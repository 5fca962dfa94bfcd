#pragma once

#include <functional>
#include <string>

#include "graph/selection.h"
#include "manifest/manifest.h"

namespace flowstone {

using NodeFilter = std::function<bool(const Node&)>;

/// Which nodes a criterion names, before its graph operators. Throws for an unknown method or a value that it cannot
/// take. `selector:` is not a matter of one node, and is the caller's.
NodeFilter method_filter(const Criterion& criterion, const Manifest& manifest);

/// `*`, `?` and `[...]` as in a shell, except that `*` also matches dots and slashes.
bool matches_pattern(const std::string& text, const std::string& pattern);

}  // namespace flowstone
