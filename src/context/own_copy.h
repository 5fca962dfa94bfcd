#pragma once

#include "context/base_context.h"

namespace flowstone {

/// Copies a var or a config, which nodes and threads share, so that this context's templates can change it. A context
/// returns the same copy each time, so an item that a template appends to a list is still there at the next call.
Value own_copy(BaseContext& context, const Value& shared);

}  // namespace flowstone
