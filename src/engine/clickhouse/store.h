#pragma once

#include "base/error.h"
#include "engine/comparer.h"

namespace flowstone::clickhouse {

std::unique_ptr<Store> open_store(Executor& db, const Dialect& dialect, const Relation& table);

inline constexpr int kReadOnly = 164;
/// The next step of the error of run_work().
inline constexpr std::string_view kGrantWork =
    "To let `verify` work, give the user `readonly = 2` in place of `readonly = 1`, and the grant CREATE ARBITRARY "
    "TEMPORARY TABLE. Neither lets it change a table.";

/// Whether the server refused a statement for what the user may do.
bool is_forbidden(const Error& error);

/// Runs a statement that makes a temporary table or changes a setting. If the user may not, the error says what to
/// grant.
void run_work(Executor& db, std::string_view sql);

/// The parts of `AggregateFunction(...)` or `SimpleAggregateFunction(...)`.
struct Aggregate {
  std::string function;  ///< Without its parameters. "" for any other type.
  std::string argument;  ///< The type of the last one, or "".
  bool simple = false;
};

Aggregate parse_aggregate(std::string_view type);

}  // namespace flowstone::clickhouse
