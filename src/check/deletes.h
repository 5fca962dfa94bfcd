#pragma once

#include <string>
#include <string_view>

#include "base/text.h"
#include "sql/tokens.h"

namespace flowstone::check {

/// For each statement in `sql` that deletes rows of the table, a probe that selects whether a row is among them.
/// `table` is its schema and name, in lower case. `is_default_schema` says whether the name alone finds it.
Strings delete_probes(std::string_view sql, SqlSyntax syntax, const Strings& table, bool is_default_schema);

}  // namespace flowstone::check
