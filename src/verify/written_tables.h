#pragma once

#include <string_view>
#include <vector>

#include "sql/tokens.h"

namespace flowstone::verify {

/// The tables whose rows these statements add, change or remove. Each is the parts of its name, in lower case.
std::vector<Strings> tables_written(std::string_view sql, SqlSyntax syntax);

}  // namespace flowstone::verify
