#pragma once

#include <memory>
#include <string_view>

#include "engine/ledger_store.h"

namespace flowstone::clickhouse {

/// `cluster` is null for one server.
inline constexpr std::string_view kClusterLedgerName = "_flowstone_cluster_ledger";

/// Ties the table's row in the ledger of a single server to the copy that has taken its place. It can be done twice.
void move_ledger_row(Executor& db, const Relation& table, std::string_view old_uuid, std::string_view new_uuid);

std::unique_ptr<LedgerStore> make_ledger_store(const Cluster* cluster);

}  // namespace flowstone::clickhouse
