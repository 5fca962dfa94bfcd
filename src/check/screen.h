#pragma once

#include <string_view>

#include "check/rules.h"
#include "sql/tokens.h"

namespace flowstone::check {

/// False only for a query that can break no rule, judged by its tokens alone. It saves a run the statements that parse
/// the most common models.
bool is_worth_parsing(std::string_view query, SqlSyntax syntax, const Model& model);

}  // namespace flowstone::check
