#pragma once

#include "base/error.h"
#include "engine/comparer.h"

namespace flowstone::clickhouse {

std::unique_ptr<Store> open_store(Executor& db, const Dialect& dialect, const Relation& table);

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
