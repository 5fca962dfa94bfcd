#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "jinja/value.h"

// Query results as templates see them: the part of agate's Table that projects use.
namespace flowstone {

enum class CellType { kText, kInteger, kNumber, kBoolean, kDate, kDateTime, kTimeDelta };

/// Each row has one cell per name, None for NULL. The numbers of a kNumber column are Decimals, as in agate.
struct TableData {
  Strings names;
  std::vector<CellType> types;
  std::vector<jinja::Values> rows;
  /// For a seed's table, what `adapter.convert_type` gives for each column. It is empty for any other table.
  Strings sql_types = {};
};

/// Receives the whole output of one `print_*` call. The output of `print_json` has no final line break, and that of the
/// others has one.
using Printer = std::function<void(std::string_view)>;

/// Makes a table for templates. A repeated column name is numbered, as dbt does it: `a`, `a_2`, `a_3`. Integers and
/// floats in a kNumber column become Decimals. The table never changes, so threads may share it.
jinja::Value make_table(TableData data, Printer print);
/// The data of a table; null if the value is not a table.
const TableData* table_data(const jinja::Value& value);

/// The options of `print_table`, with its defaults. An option with no value sets no limit.
struct TableLayout {
  std::optional<std::size_t> max_rows = 20;
  std::optional<std::size_t> max_columns = 6;
  std::optional<std::size_t> max_column_width = 20;
  std::optional<std::size_t> max_precision = 3;
};

/// What `print_table` writes: Markdown, with a final line break.
std::string format_table(const TableData& data, const TableLayout& layout = {});
/// What `print_json` writes: a list with one object per row. A negative `indent` gives one line.
std::string format_table_json(const TableData& data, int indent = -1);

}  // namespace flowstone
