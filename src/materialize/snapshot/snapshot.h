#pragma once

#include "materialize/build.h"

namespace flowstone {

/// Adds what has changed in the query's rows to the snapshot's history, all of it or nothing.
Response build_snapshot(Build& build);

}  // namespace flowstone
