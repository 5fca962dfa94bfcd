#pragma once

#include <functional>
#include <string>

#include "graph/selection.h"
#include "manifest/events.h"
#include "manifest/manifest.h"

namespace flowstone {

using NodeFilter = std::function<bool(const Node&)>;

class State;

/// A criterion, and all that it may ask about.
struct Query {
  std::string text;  ///< The criterion's value.
  const Criterion& criterion;
  const Manifest& manifest;
  State* state;  ///< Null without `--state`.
  Events& events;
};

[[noreturn]] void refuse_value(const Query& query, std::string_view expected);

/// Which nodes a criterion names, before its graph operators. Throws for an unknown method or a value that it cannot
/// take. `selector:` and `column:` are not matters of one node, and are the caller's.
NodeFilter method_filter(const Query& query);

/// `*`, `?` and `[...]` as in a shell, except that `*` also matches dots and slashes.
bool matches_pattern(const std::string& text, const std::string& pattern);

}  // namespace flowstone
