#pragma once

#include <string>
#include <string_view>

#include "engine/dialect.h"

// Finds a table's name in the project's SQL, so that the SQL can read a substitute table. Text in quotes stays as it
// is.
namespace flowstone {

/// Follows a table's name in the names of the views that are drafted over its preview.
inline constexpr std::string_view kViewDraftMark = "__flowstone__view_";

/// The SQL with the stand-in, a table of the same schema, wherever it names the table. `bare` says whether the name
/// with no schema means that table.
std::string with_stand_in(std::string_view sql, const Dialect& dialect, const Relation& table, const Relation& stand_in,
                          bool bare);

/// Replaces each `schema.table.column` with `table.column`. Use it where the table's name is only an alias.
std::string without_schema_on_columns(std::string_view sql, const Dialect& dialect, const Relation& table);

}  // namespace flowstone
