#pragma once

#include <string_view>
#include <vector>

#include "sql/tokens.h"

namespace flowstone::sql {

/// A name that stands where a query reads a table.
struct Reference {
  Strings path;
  std::string_view text;
  std::string_view alias;  ///< The name's last part, as written, if it has no alias of its own; else "".
};

/// Leaves out the names of CTEs. It goes by tokens, so it may miss a name in an unusual place.
std::vector<Reference> references_in(const std::vector<SqlToken>& tokens);

}  // namespace flowstone::sql
