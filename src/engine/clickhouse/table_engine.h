#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace flowstone::clickhouse {

/// `Name(a, b)`, as a model's `engine` or a table's definition has it. A type or a codec reads alike.
struct TableEngine {
  /// Reads the start of the text, which may go on with `ORDER BY` and the like.
  explicit TableEngine(std::string_view text);
  /// From a whole `CREATE TABLE`.
  static TableEngine of_definition(std::string_view definition);

  /// The arguments, without the quotes of those that are strings.
  Strings texts() const;
  /// The first argument, if the engine is replicated and that is a string; else "".
  std::string replica_path() const;
  /// The SQL of the engine that merges rows in the same way, and has no replicas.
  std::string unreplicated() const;
  /// The clauses that give a MergeTree its keys, from a definition as the server prints it.
  std::string_view keys() const;

  std::string name;
  Strings arguments;  ///< As SQL.
  std::string rest;   ///< The text after them.
};

/// SQL for a text in which the server has replaced each `{macro}`.
std::string with_macros(std::string_view text);

}  // namespace flowstone::clickhouse
