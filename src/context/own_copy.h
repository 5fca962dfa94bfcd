#pragma once

#include "context/base_context.h"

namespace flowstone {

/// A copy of a var or a config, which nodes and threads share, for this context's templates to change. The context
/// gives the same copy each time, so that an item appended to a list is still there at the next call.
Value own_copy(BaseContext& context, const Value& shared);

}  // namespace flowstone
