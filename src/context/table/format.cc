// A table as Markdown, CSV or JSON.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/secrets.h"
#include "context/table/frame.h"
#include "jinja/builtins.h"
#include "jinja/json.h"
#include "jinja/modules.h"
#include "jinja/ops.h"
#include "jinja/utf8.h"

namespace flowstone {
namespace {

using jinja::Value;
using jinja::Values;

constexpr std::string_view kEllipsis = "...";

bool is_finite_number(const Value& cell) {
  return jinja::is_decimal(cell) ? std::isfinite(cell.as_object().to_float().value()) : false;
}

/// The decimal places that the numbers of a column need, within a Decimal's 28 digits.
std::size_t places_needed(const Values& cells) {
  constexpr std::size_t kDigits = 28;
  std::size_t whole = 1;
  std::size_t places = 0;
  for (const Value& cell : cells) {
    if (!is_finite_number(cell)) continue;
    const std::string text = jinja::format_value(jinja::unary(jinja::UnaryOp::kAbs, cell), "f");
    const std::size_t point = std::min(text.find('.'), text.size());
    whole = std::max(whole, point);
    if (point < text.size()) places = std::max(places, text.find_last_not_of('0') - point);
  }
  return std::min(places, kDigits - std::min(whole, kDigits));
}

/// The cells of one column as text. Numbers get commas and the same places, and a mark if places are left out.
Strings cell_texts(const Values& cells, std::optional<std::size_t> max_precision) {
  const std::size_t needed = places_needed(cells);
  const std::size_t places = std::min(needed, max_precision.value_or(needed));
  const std::string spec = fmt::format(",.{}f", places);
  Strings texts;
  for (const Value& cell : cells) {
    if (is_finite_number(cell)) {
      texts.push_back(jinja::format_value(cell, spec) + (places < needed ? "…" : ""));
    } else {
      texts.push_back(cell.is_none() ? "" : jinja::to_string(cell));
    }
  }
  return texts;
}

void shorten(std::string& text, std::optional<std::size_t> width) {
  if (!width || jinja::utf8::count(text) <= *width) return;
  // Scrub before the text is cut, because the first part of a secret would not be recognized afterwards.
  text = scrub_secrets(text);
  if (jinja::utf8::count(text) <= *width) return;
  const std::int64_t kept = static_cast<std::int64_t>(*width) - static_cast<std::int64_t>(kEllipsis.size());
  text = fmt::format("{}{}", jinja::get_slice(text, {}, kept, {}).as_string(), kEllipsis);
}

/// The lines of one column, from its heading down, all as wide as the widest.
Strings column_lines(Strings texts, bool left_aligned, bool more_rows) {
  std::size_t width = 0;
  for (const std::string& text : texts) width = std::max(width, jinja::utf8::count(text));
  texts.insert(texts.begin() + 1, std::string(width, '-'));
  if (more_rows) texts.emplace_back(kEllipsis);
  for (std::string& text : texts) {
    text.insert(left_aligned ? text.size() : 0, width - std::min(width, jinja::utf8::count(text)), ' ');
  }
  return texts;
}

std::string plain_text(const Value& cell, CellType type) {
  if (cell.is_none()) return "";
  const bool dated = type == CellType::kDate || type == CellType::kDateTime;
  return (dated ? jinja::iso_format(cell) : std::nullopt).value_or(jinja::to_string(cell));
}

void append_csv_line(std::string& out, const Strings& fields, const table::CsvStyle& style) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (i != 0) out += style.delimiter;
    const std::string field = replace_all(fields[i], "\r", "\n");
    const bool quoted = style.quote_all || contains(field, style.delimiter) || contains(field, style.quote) ||
                        field.find_first_of(style.line_end + '\n') != std::string::npos ||
                        (field.empty() && fields.size() == 1);
    out += quoted ? style.quote + replace_all(field, style.quote, style.quote + style.quote) + style.quote : field;
  }
  out += style.line_end;
}

}  // namespace

std::string format_table(const TableData& data, const TableLayout& layout) {
  const std::size_t height = std::min(data.rows.size(), layout.max_rows.value_or(SIZE_MAX));
  const std::size_t width = std::min(data.names.size(), layout.max_columns.value_or(SIZE_MAX));
  const bool more_rows = height < data.rows.size();
  std::vector<Strings> lines(height + (more_rows ? 3 : 2));
  // One column past those shown, if there is one, is filled with dots.
  for (std::size_t column = 0; column < std::min(width + 1, data.names.size()); ++column) {
    Strings texts(height + 1, std::string(kEllipsis));
    if (column < width) {
      Values cells;
      for (std::size_t row = 0; row < height; ++row) cells.push_back(data.rows[row][column]);
      texts = cell_texts(cells, layout.max_precision);
      texts.insert(texts.begin(), data.names[column]);
      for (std::string& text : texts) shorten(text, layout.max_column_width);
    }
    texts = column_lines(std::move(texts), data.types[column] == CellType::kText, more_rows);
    for (std::size_t line = 0; line < lines.size(); ++line) lines[line].push_back(std::move(texts[line]));
  }
  if (data.names.empty()) return "||\n|  |\n";
  std::string out;
  for (const Strings& line : lines) out += fmt::format("| {} |\n", join(line, " | "));
  return out;
}

std::string format_table_json(const TableData& data, int indent) {
  Values rows;
  for (std::size_t row = 0; row < data.rows.size(); ++row) rows.push_back(table::json_row(data, row));
  return jinja::to_json(Value::list(std::move(rows)), {.ascii_only = false, .indent = indent});
}

std::string table::format_csv(const TableData& data, const CsvStyle& style) {
  std::string out;
  append_csv_line(out, data.names, style);
  for (const Values& row : data.rows) {
    Strings fields;
    for (std::size_t column = 0; column < row.size(); ++column)
      fields.push_back(plain_text(row[column], data.types[column]));
    append_csv_line(out, fields, style);
  }
  return out;
}

Value table::json_row(const TableData& data, std::size_t row) {
  Value object = Value::dict();
  for (std::size_t column = 0; column < data.names.size(); ++column) {
    Value cell = data.rows[row][column];
    const CellType type = data.types[column];
    if (jinja::is_decimal(cell)) {
      cell = cell.as_object().to_float().value();
    } else if (!cell.is_none() && type != CellType::kInteger && type != CellType::kNumber &&
               type != CellType::kBoolean) {
      cell = plain_text(cell, type);
    }
    object.as_dict().set(data.names[column], std::move(cell));
  }
  return object;
}

}  // namespace flowstone
