#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace flowstone::clickhouse {

/// Gives the one cell of a query as text; "" if there is no row.
using Ask = std::function<std::string(const std::string& query)>;

/// A replicated table keeps its path in Keeper when it is renamed. So if that path has no `{uuid}`, a draft or a work
/// table with the same engine would collide with the live table, or become a replica of it. If the statement creates
/// such a table, this gives it with a random ending on the path. For any other statement it gives "".
std::string with_own_replica_path(std::string_view sql, const Ask& ask);

}  // namespace flowstone::clickhouse
