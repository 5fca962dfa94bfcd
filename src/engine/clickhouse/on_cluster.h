#pragma once

#include <string>
#include <string_view>

#include "engine/connection.h"

// The `ON CLUSTER` clause of a statement, and what the hosts answer to it.
namespace flowstone::clickhouse {

/// The statement with `clause` where ClickHouse wants it, if it is DDL for a table that every host has. That leaves out
/// temporary tables, a `create` that also fills its table, and a batch, which is dropped everywhere but made on one
/// host.
std::string with_cluster_clause(std::string_view sql, std::string_view clause);
bool has_cluster_clause(std::string_view sql);

/// Throws if the table of statuses has a host that failed, or that had not finished when the server stopped waiting.
void check_hosts(const QueryResult& statuses);

}  // namespace flowstone::clickhouse
