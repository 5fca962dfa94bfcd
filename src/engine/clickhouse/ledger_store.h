#pragma once

#include <memory>

#include "engine/ledger_store.h"

namespace flowstone::clickhouse {

/// `cluster` is null for one server.
std::unique_ptr<LedgerStore> make_ledger_store(const Cluster* cluster);

}  // namespace flowstone::clickhouse
