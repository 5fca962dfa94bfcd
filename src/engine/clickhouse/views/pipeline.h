#pragma once

#include <memory>

#include "engine/node_build.h"
#include "engine/view_target.h"

namespace flowstone::clickhouse::views {

/// The target of a rendered `materialized_view` model. `model` is the manifest's node, and `build` has a copy of it.
std::unique_ptr<ViewTarget> make_view_target(NodeBuild& build, const Node& model, ViewTarget::Render render);

}  // namespace flowstone::clickhouse::views
