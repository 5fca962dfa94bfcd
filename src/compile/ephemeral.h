#pragma once

#include <functional>
#include <string>
#include <vector>

#include "context/context.h"

namespace flowstone {

/// What one node's own template gave.
struct Body {
  std::string sql;
  std::vector<const Node*> ephemeral_refs;
};

Body render_body(Context& context);

/// Puts the body's ephemeral parents at any depth in front of it as CTEs. `render_parent` is called once for each.
Compiled with_ephemeral_parents(const Runtime& runtime, Body body,
                                const std::function<Body(const Node&)>& render_parent);

}  // namespace flowstone
