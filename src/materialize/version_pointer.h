#pragma once

#include "materialize/build.h"

namespace flowstone {

/// After the latest version of a model is built: makes the view that stands for it under the model's bare name, if the
/// project asks for one.
void point_to_latest(Build& build);

}  // namespace flowstone
