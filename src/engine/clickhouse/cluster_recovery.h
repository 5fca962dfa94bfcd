#pragma once

#include <string>

#include "engine/clickhouse/recovery.h"

namespace flowstone::clickhouse {

/// recover() for an executor whose reach has a cluster. Returns the type that the relation has on any host, or
/// "".
std::string recover_on_cluster(Executor& db, const Relation& relation, Unfinished unfinished);

}  // namespace flowstone::clickhouse
