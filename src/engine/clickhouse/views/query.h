#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// What is read from, and done to, the text of a view's query and definition.
namespace flowstone::clickhouse::views {

struct TableName {
  std::string database;
  std::string table;

  std::string sql() const;
  /// The condition that picks its row from `system.tables`, or its rows from a table with another column for the name.
  std::string located(std::string_view name_column = "name") const;
  std::string display() const { return database + "." + table; }
  TableName sibling(std::string name) const { return {database, std::move(name)}; }
  bool operator==(const TableName&) const = default;
  bool operator<(const TableName& other) const {
    return database != other.database ? database < other.database : table < other.table;
  }
};

using TableNames = std::vector<TableName>;

/// `table` or `database.table`, with any quotes. Nothing if the text is something else.
std::optional<TableName> parse_name(std::string_view sql, std::string_view default_database);

/// The query, reading `substitute` wherever it read `table`. That is SQL: a name, or a query in parentheses.
std::string with_table(std::string_view query, const TableName& table, std::string_view substitute,
                       std::string_view default_database);

/// Whether with_table() would find the table in the query.
bool names_table(std::string_view query, const TableName& table, std::string_view default_database);
/// A substitute for with_table() that has the table's columns and no row.
std::string no_rows_of(const TableName& table);

/// The query under these assignments for `settings`. Those that it makes itself come later, and so win.
std::string under_settings(std::string_view query, std::string_view assignments);

/// The parts of `CREATE MATERIALIZED VIEW` as the server prints it.
struct ViewDefinition {
  TableName target;     ///< Empty for a view with an inner table.
  std::string refresh;  ///< From `REFRESH` up to the target; "" for a view that inserts fire.
};

ViewDefinition parse_definition(std::string_view definition);

/// Whether the words follow each other somewhere in the SQL, at most `max_depth` brackets deep.
bool has_words(std::string_view sql, const Strings& words, int max_depth);

}  // namespace flowstone::clickhouse::views
