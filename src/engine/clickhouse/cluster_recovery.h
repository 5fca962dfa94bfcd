#pragma once

#include <string>

#include "engine/dialect.h"

namespace flowstone::clickhouse {

/// Dialect::recover for an executor whose reach has a cluster. Returns the type that the relation has on any host, or
/// "".
std::string recover_on_cluster(Executor& db, const Relation& relation, Unfinished unfinished);

}  // namespace flowstone::clickhouse
