#pragma once

#include "engine/connection.h"

namespace flowstone {

/// Has ClickHouse write out `system.query_log`, which it otherwise does every few seconds. False if it refuses.
bool flush_query_log(Executor& db);

}  // namespace flowstone
