#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "engine/dialect.h"

namespace flowstone {

/// A new value for one column in some of a table's rows.
struct Amendment {
  std::string column;
  std::string condition;  ///< For the rows that may be changed.
  Strings key;            ///< The expressions by which such a row is matched with one of `values`. NULL matches NULL.
  /// A query with `_flowstone_key_1`, `_flowstone_key_2` and so on, and `_flowstone_value`. It gives each key once.
  std::string values;
};

/// Changes to single rows of a table, as a snapshot or a repair makes them. Expressions name the table's columns bare.
/// With none of the parts set, the rows stay as they are.
struct Edits {
  Relation target;
  std::string identity;  ///< An expression that tells the table's rows apart.
  std::string removed;   ///< A query for the identities of the rows to take out, or "".
  Strings added;         ///< Queries for the rows to put in. Each gives the columns of Fit::written, in that order.
  std::optional<Amendment> amended;  ///< Never together with `removed`.
  /// Stands for all the other parts where a project's own macros do the writing. It is given the relation to write to:
  /// the target, which need not exist yet, or a copy that will take its place.
  std::function<void(const Relation&)> script;
};

/// The columns' names in quotes, with commas between.
std::string quoted_names(const Columns& columns, const Dialect& dialect);
/// A source with the rows of this one, and these types for some of its columns.
std::string with_types(std::string_view source, const Columns& retyped, const Dialect& dialect);

/// The statements of standard SQL that apply the edits in place, but for their script. `columns` are those of `added`.
Strings edit_statements(const Edits& edits, const Columns& columns, const Dialect& dialect);

}  // namespace flowstone
