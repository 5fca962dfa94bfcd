#pragma once

#include "materialize/build.h"

namespace flowstone {

/// Writes the query's rows to files, and makes a view that reads them.
Response build_external(Build& build);

}  // namespace flowstone
