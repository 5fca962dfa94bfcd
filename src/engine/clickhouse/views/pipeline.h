#pragma once

#include <memory>

#include "engine/view_target.h"
#include "materialize/build.h"

namespace flowstone::views {

/// The target of a rendered `materialized_view` model. `model` is the manifest's node, and `build` has a copy of it.
std::unique_ptr<ViewTarget> make_view_target(Build& build, const Node& model, ViewTarget::Render render);

}  // namespace flowstone::views
