#pragma once

#include <string>
#include <string_view>

#include "engine/clickhouse/grammar.h"
#include "sql/tokens.h"

namespace flowstone::clickhouse {

/// Reads a query as `formatQuery` prints it, for servers that have no `parseQueryToJSON`. In that form keywords are in
/// capitals, each alias has its `AS`, and each operator inside another has brackets.
///
/// The tree tells what the query reads, filters, groups and ranks, and no more: it has no frames, extras, lambdas,
/// array joins or arguments of table functions. So it serves `check`, and must not serve a rewrite.
sql::Query read_formatted(std::string_view text, const Aggregates& aggregates);

/// The name that a token spells. Within quotes, the server escapes with backslashes, where we double the quote.
std::string spelling(const SqlToken& token);

}  // namespace flowstone::clickhouse
