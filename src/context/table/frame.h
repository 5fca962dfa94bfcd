#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "context/table.h"
#include "jinja/object.h"

namespace flowstone::table {

/// A value that is made at first use and then kept, since templates ask for it inside loops.
class Kept {
 public:
  const jinja::Value& get(const std::function<jinja::Value()>& make) const {
    std::call_once(made_, [&] { value_ = make(); });
    return value_;
  }

 private:
  mutable std::once_flag made_;
  mutable jinja::Value value_;
};

/// The cells that a table shares with its rows and columns.
class Frame {
 public:
  Frame(TableData cells, Printer printer);

  /// The position of the column that a string names.
  std::optional<std::size_t> find(const jinja::Value& name) const;
  /// The cells of one column, as a tuple.
  const jinja::Value& column_values(std::size_t column) const;

  const TableData data;
  const Printer print;
  const jinja::Value names;  ///< The columns' names, as a tuple.

 private:
  std::unordered_map<std::string_view, std::size_t> positions_;
  std::vector<Kept> columns_;
};

using FramePtr = std::shared_ptr<const Frame>;

// These make sequences that can be indexed by name as well as by position.
jinja::Value make_row(FramePtr frame, std::size_t row);
jinja::Value make_rows(FramePtr frame);
jinja::Value make_columns(FramePtr frame);
jinja::Value make_data_type(CellType type);
/// The name of agate's class: "Text", "DateTime" and so on.
std::string_view type_label(CellType type);
/// Python's `<`, but None comes after everything, also within tuples.
bool less_with_nulls_last(const jinja::Value& a, const jinja::Value& b);
/// A function that throws when it is called, with an error that names the unsupported method of agate.
jinja::Value unsupported(std::string_view type, std::string_view method);

struct CsvStyle {
  std::string delimiter = ",";
  std::string quote = "\"";
  std::string line_end = "\n";
  bool quote_all = false;
};

std::string format_csv(const TableData& data, const CsvStyle& style);
/// One row as a dict of values that JSON can hold.
jinja::Value json_row(const TableData& data, std::size_t row);

}  // namespace flowstone::table
