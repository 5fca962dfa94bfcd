#pragma once

#include "base/error.h"
#include "engine/comparer.h"

namespace flowstone::clickhouse {

/// A Store, with what it takes to give its rows to a table like it.
class TableStore : public Store {
 public:
  /// Inserts the query's rows that meet the condition into a table like this one, by the names of their columns. They
  /// keep their order where the engine goes by it.
  virtual void insert(Executor& db, std::string_view table, std::string_view query,
                      std::string_view condition) const = 0;
  /// A query for the rows of this table or a copy of it, with their computed columns. A condition on that query may
  /// read temporary tables.
  virtual std::string select_stored(const Relation& table) const = 0;

  bool allows_delete = false;  ///< Whether rows can be taken out by a lightweight delete that a journal guards.
  std::string uuid;
};

std::unique_ptr<TableStore> open_store(Executor& db, const Dialect& dialect, const Relation& table);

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
