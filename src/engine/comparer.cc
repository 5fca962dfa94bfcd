#include "engine/comparer.h"

#include <fmt/core.h>

namespace flowstone {

std::string select_cast(std::string_view source, const Columns& columns, const Dialect& dialect) {
  Strings cells;
  for (const Column& column : columns)
    cells.push_back(fmt::format("cast(_flowstone_rows.{0} as {1}) as {0}", dialect.quote(column.name), column.type));
  return fmt::format("select {} from {} as _flowstone_rows", join(cells, ", "), source);
}

std::string with_type_word(std::string_view type, std::string_view from, std::string_view to, SqlSyntax syntax) {
  Splice result(type);
  for (const SqlToken& token : tokenize_sql(type, syntax)) {
    if (token.kind == SqlToken::Kind::kWord && token.text == from) result.replace(token.text, to);
  }
  return result.text();
}

}  // namespace flowstone
