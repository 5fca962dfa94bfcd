#pragma once

#include "base/text.h"

namespace flowstone {

/// A line for each engine: the version of the library that would be loaded, or why there is none.
Strings engine_versions();

}  // namespace flowstone
