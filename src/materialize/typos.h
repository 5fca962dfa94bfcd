#pragma once

#include "context/runtime.h"

namespace flowstone {

/// Warns of each node that will fail when it is built, because a config names a materialization, a strategy or a policy
/// that does not exist. It opens no database.
void warn_of_typos(Runtime& runtime);

}  // namespace flowstone
