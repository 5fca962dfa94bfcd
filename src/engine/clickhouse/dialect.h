#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "engine/dialect.h"

namespace flowstone::clickhouse {

inline std::string quote(std::string_view name) { return quote_name(name, '`'); }
std::string literal(std::string_view text);
/// The condition that picks a relation's row from `system.tables`, or its rows from a table whose column for the name
/// is another.
std::string located(const Relation& relation, std::string_view name_column = "name");
/// A `settings` clause on a line of its own for a dict such as `query_settings`; "" if there are none.
std::string settings_clause(const jinja::Value& settings);

class HouseCluster;

struct DialectOptions {
  bool embedded = false;
  bool use_lw_deletes = false;
  std::string database_engine;
  double lock_timeout = 60;
  std::string cluster_name;  ///< Also of servers that share their tables, which have no `cluster`.
  const HouseCluster* cluster = nullptr;
};

std::unique_ptr<Dialect> make_dialect(const DialectOptions& options);

}  // namespace flowstone::clickhouse
