#pragma once

#include <string>
#include <string_view>

#include "engine/dialect.h"

// Finding a table's name in the project's SQL, to have that SQL read a stand-in. Text in quotes stays as it is.
namespace flowstone {

/// Follows a table's name in the names of the views that are drafted over its preview.
inline constexpr std::string_view kViewDraftMark = "__flowstone__view_";

/// The SQL with the stand-in, a table of the same schema, wherever it names the table. `bare` says whether the name
/// with no schema means that table.
std::string with_stand_in(std::string_view sql, const Dialect& dialect, const Relation& table, const Relation& stand_in,
                          bool bare);

/// The SQL with `table.column` for each `schema.table.column`, for where the table's name is only an alias.
std::string without_schema_on_columns(std::string_view sql, const Dialect& dialect, const Relation& table);

}  // namespace flowstone
