#pragma once

#include <cstdint>

#include "context/context.h"
#include "context/session.h"

namespace flowstone {

/// The first rows of a seed's file as a table, typed as they would be loaded. A negative limit gives all.
Value seed_table(Session& session, const Node& node, std::int64_t limit);

/// Gives a seed's context the function `load_agate_table`.
void offer_seed_table(Context& context);

}  // namespace flowstone
