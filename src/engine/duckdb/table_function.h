#pragma once

#include "materialize/build.h"

namespace flowstone {

/// Stores the query as a function of the model's `parameters` that gives a table.
Response build_table_function(Build& build);

}  // namespace flowstone
