#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sql/tree.h"

// What the readers of the server's two forms of a parsed query share.
namespace flowstone::clickhouse {

/// The names of the server's aggregate functions, in lower case.
using Aggregates = std::set<std::string>;

/// Whether a function is one of these, with or without combinators such as `If`.
bool is_aggregate(std::string_view name, const Aggregates& aggregates);

/// Makes a tree of the selects of a set operation. `operators` stand between them, and are written as `UNION ALL` or
/// `UNION_ALL`. `depth` is the nesting around them.
sql::Query combine(std::vector<sql::Query> selects, const Strings& operators, int depth);

/// Joins one more input to those that the query has. `words` name the join's kind, as `LEFT` and `ANTI` do.
sql::Join& add_join(sql::Query& query, sql::Input right, const Strings& words);

}  // namespace flowstone::clickhouse
