#include "context/table.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/files.h"
#include "context/table/reshape.h"
#include "jinja/json.h"
#include "jinja/ops.h"
#include "jinja/utf8.h"
#include "jinja/vm.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Value;
using jinja::Values;
using jinja::Vm;
using table::Frame;
using table::frame_of;
using table::FramePtr;
using table::one_or_several;
using table::row_key;
using Positions = std::vector<std::size_t>;

constexpr std::string_view kUnsupported[] = {
    "bar_chart",   "bins",       "column_chart", "from_csv",   "from_fixed",  "from_json",
    "from_object", "line_chart", "print_bars",   "print_html", "scatterplot",
};

std::string format_structure(const TableData& data, std::optional<std::size_t> max_rows) {
  TableData structure{{"column", "data_type"}, {CellType::kText, CellType::kText}, {}};
  for (std::size_t i = 0; i < data.names.size(); ++i)
    structure.rows.push_back({data.names[i], table::type_label(data.types[i])});
  return format_table(structure, {.max_rows = max_rows, .max_column_width = std::nullopt});
}

class Table final : public jinja::Object {
 public:
  explicit Table(FramePtr frame) : frame(std::move(frame)), rows_(table::make_rows(this->frame)) {}

  std::string_view type_name() const override { return "Table"; }
  std::string repr() const override { return "<agate.table.Table object>"; }
  std::string str() const override { return format_structure(frame->data, std::nullopt); }
  std::optional<std::size_t> length() const override { return frame->data.rows.size(); }
  Value iterate() const override { return rows_.as_object().iterate(); }
  Value item(const Value& key) const override { return rows_.as_object().item(key); }
  jinja::Method method(std::string_view name) const override;
  Value attribute(std::string_view name) const override {
    if (name == "rows") return rows_;
    if (name == "columns") return table::make_columns(frame);
    if (name == "column_names") return frame->names;
    if (name == "row_names") return {};
    if (name == "column_types") {
      Values types;
      for (const CellType type : frame->data.types) types.push_back(table::make_data_type(type));
      return Value::tuple(std::move(types));
    }
    return std::ranges::count(kUnsupported, name) != 0 ? table::unsupported("Table", name) : Value::absent();
  }

  const FramePtr frame;

 private:
  Value rows_;
};

void refuse(const Value& argument, std::string_view function, std::string_view name) {
  if (argument.truthy())
    throw compilation_error("The argument '{}' of agate's Table.{}() is not supported", name, function);
}

Positions first_positions(std::size_t count) {
  Positions positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

Value with_rows(const Frame& frame, const Positions& rows) {
  TableData data{frame.data.names, frame.data.types, {}};
  for (const std::size_t row : rows) data.rows.push_back(frame.data.rows[row]);
  return make_table(std::move(data), frame.print);
}

Value with_columns(const Frame& frame, const Positions& columns) {
  TableData data{{}, {}, std::vector<Values>(frame.data.rows.size())};
  for (const std::size_t column : columns) {
    data.names.push_back(frame.data.names[column]);
    data.types.push_back(frame.data.types[column]);
    for (std::size_t row = 0; row < data.rows.size(); ++row) data.rows[row].push_back(frame.data.rows[row][column]);
  }
  return make_table(std::move(data), frame.print);
}

Error no_column(const Frame& frame, const Value& name) {
  jinja::expect_defined(name);
  return compilation_error("The table has no column {}", jinja::repr(name))
      .hint("Its columns are: " + join(frame.data.names, ", "));
}

bool is_several(const Value& key) { return !key.is_string() && !key.is_undefined() && jinja::is_iterable(key); }

Value select(Vm& /*vm*/, const Value& self, const Args& args) {
  const Frame& frame = *frame_of(self);
  Positions columns;
  for (const Value& name : one_or_several(args.bind("select", {"key"})[0])) {
    const std::optional<std::size_t> column = frame.find(name);
    if (!column) throw no_column(frame, name);
    columns.push_back(*column);
  }
  return with_columns(frame, columns);
}

Value exclude(Vm& /*vm*/, const Value& self, const Args& args) {
  const Frame& frame = *frame_of(self);
  Positions columns = first_positions(frame.data.names.size());
  for (const Value& name : one_or_several(args.bind("exclude", {"key"})[0])) {
    if (const std::optional<std::size_t> column = frame.find(name)) std::erase(columns, *column);
  }
  return with_columns(frame, columns);
}

Value rename(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [names, row_names, slug_columns, slug_rows] =
      args.bind("rename", {"column_names", "row_names", "slug_columns", "slug_rows"}, 0);
  refuse(row_names, "rename", "row_names");
  refuse(slug_columns, "rename", "slug_columns");
  refuse(slug_rows, "rename", "slug_rows");
  if (names.is_nothing()) return self;
  TableData data = frame_of(self)->data;
  const Values replacements = names.is_dict() ? Values(data.names.size()) : jinja::to_values(names);
  if (replacements.size() != data.names.size()) {
    throw compilation_error("rename() was given {} for {}", count_of(replacements.size(), "name"),
                            count_of(data.names.size(), "column"));
  }
  for (std::size_t i = 0; i < data.names.size(); ++i) {
    const Value& name = names.is_dict() ? names[data.names[i]] : replacements[i];
    if (!name.is_absent()) data.names[i] = name.is_none() ? "" : jinja::expect_string(name, "a column name");
  }
  return make_table(std::move(data), frame_of(self)->print);
}

Value limit(Vm& /*vm*/, const Value& self, const Args& args) {
  auto bounds = args.bind("limit", {"start_or_stop", "stop", "step"}, 0);
  for (Value& bound : bounds) {
    if (bound.is_absent()) bound = {};
  }
  if (!bounds[1].truthy() && !bounds[2].truthy()) bounds = {Value(), bounds[0], Value()};
  const Positions all = first_positions(frame_of(self)->data.rows.size());
  const Value chosen = jinja::get_slice(Value::list({all.begin(), all.end()}), bounds[0], bounds[1], bounds[2]);
  jinja::expect_defined(chosen);
  Positions rows;
  for (const Value& row : chosen.as_list()) rows.push_back(static_cast<std::size_t>(row.as_int()));
  return with_rows(*frame_of(self), rows);
}

Value order_by(Vm& vm, const Value& self, const Args& args) {
  const auto [key, reverse] = args.bind("order_by", {"key", "reverse"}, 1);
  Positions rows = first_positions(frame_of(self)->data.rows.size());
  Values keys;
  for (const std::size_t row : rows) keys.push_back(row_key(vm, frame_of(self), row, key));
  std::ranges::stable_sort(rows, [&keys, descending = reverse.truthy()](std::size_t a, std::size_t b) {
    return table::less_with_nulls_last(keys[descending ? b : a], keys[descending ? a : b]);
  });
  return with_rows(*frame_of(self), rows);
}

Value rows_where(const Value& self, const std::function<bool(std::size_t)>& keep) {
  Positions rows;
  for (std::size_t row = 0; row < frame_of(self)->data.rows.size(); ++row) {
    if (keep(row)) rows.push_back(row);
  }
  return with_rows(*frame_of(self), rows);
}

Value distinct(Vm& vm, const Value& self, const Args& args) {
  const Value key = args.bind("distinct", {"key"}, 0)[0];
  const FramePtr& frame = frame_of(self);
  jinja::Dict seen;
  return rows_where(self, [&](std::size_t row) {
    const std::size_t before = seen.size();
    seen.set_key(key.is_absent() || key.is_none() ? Value::tuple(frame->data.rows[row]) : row_key(vm, frame, row, key),
                 {});
    return seen.size() > before;
  });
}

Value where(Vm& vm, const Value& self, const Args& args) {
  const Value test = args.bind("where", {"test"})[0];
  return rows_where(self,
                    [&](std::size_t row) { return vm.call(test, {table::make_row(frame_of(self), row)}).truthy(); });
}

Value find(Vm& vm, const Value& self, const Args& args) {
  const auto [test] = args.bind("find", {"test"});
  for (const Value& row : jinja::to_values(self)) {
    if (vm.call(test, {row}).truthy()) return row;
  }
  return {};
}

void set_limit(std::optional<std::size_t>& limit, const Value& argument, std::string_view name) {
  if (argument.is_none()) limit.reset();
  if (argument.is_none() || argument.is_absent()) return;
  if (jinja::expect_int(argument, name) < 0) throw compilation_error("{} must not be negative", name);
  limit = static_cast<std::size_t>(argument.as_int());
}

std::string markdown_text(Vm& /*vm*/, const FramePtr& frame, const Args& args) {
  const auto [rows, columns, output, width, locale, precision] =
      args.bind("print_table", {"max_rows", "max_columns", "output", "max_column_width", "locale", "max_precision"}, 0);
  refuse(output, "print_table", "output");
  refuse(locale, "print_table", "locale");
  TableLayout layout;
  set_limit(layout.max_rows, rows, "max_rows");
  set_limit(layout.max_columns, columns, "max_columns");
  set_limit(layout.max_column_width, width, "max_column_width");
  set_limit(layout.max_precision, precision, "max_precision");
  return format_table(frame->data, layout);
}

std::string structure_text(Vm& /*vm*/, const FramePtr& frame, const Args& args) {
  const auto [output, rows] = args.bind("print_structure", {"output", "max_rows"}, 0);
  refuse(output, "print_structure", "output");
  std::optional<std::size_t> max_rows;
  set_limit(max_rows, rows, "max_rows");
  return format_structure(frame->data, max_rows);
}

void set_character(std::string& setting, const Value& argument, std::string_view name) {
  if (argument.is_absent()) return;
  setting = jinja::expect_string(argument, name);
  if (jinja::utf8::count(setting) != 1) throw compilation_error("\"{}\" must be a 1-character string", name);
}

std::string csv_text(Vm& /*vm*/, const FramePtr& frame, const Args& args) {
  const auto [delimiter, quote, line_end, quoting] =
      args.bind("to_csv", {"delimiter", "quotechar", "lineterminator", "quoting"}, 0);
  table::CsvStyle style;
  set_character(style.delimiter, delimiter, "delimiter");
  set_character(style.quote, quote, "quotechar");
  if (!line_end.is_absent()) style.line_end = jinja::expect_string(line_end, "lineterminator");
  // Python's QUOTE_ALL is 1. So is QUOTE_NONNUMERIC, 2, in effect, since agate writes numbers as text.
  style.quote_all = quoting.truthy();
  if (style.quote_all && !jinja::equal(quoting, 1) && !jinja::equal(quoting, 2)) {
    throw compilation_error("quoting={} is not supported; use 0, 1 or 2", jinja::repr(quoting));
  }
  return table::format_csv(frame->data, style);
}

std::string json_text(Vm& vm, const FramePtr& frame, const Args& args) {
  const auto [key, newline, indent, sort_keys, ascii] =
      args.bind("to_json", {"key", "newline", "indent", "sort_keys", "ensure_ascii"}, 0);
  if (newline.truthy() && !(key.is_nothing() && indent.is_nothing())) {
    throw compilation_error("newline may not be specified together with key or indent");
  }
  jinja::JsonStyle style{.sort_keys = sort_keys.truthy(), .ascii_only = ascii.truthy()};
  if (!indent.is_nothing())
    style.indent = static_cast<int>(std::clamp<std::int64_t>(jinja::expect_int(indent, "indent"), 0, INT32_MAX));
  const Value all = key.is_nothing() ? Value::list() : Value::dict();
  for (std::size_t row = 0; row < frame->data.rows.size(); ++row) {
    if (all.is_list()) {
      all.as_list().push_back(table::json_row(frame->data, row));
      continue;
    }
    const std::string name = jinja::to_string(row_key(vm, frame, row, key));
    if (all.as_dict().contains(name)) throw compilation_error("Value {} is not unique in the key column.", name);
    all.as_dict().set(name, table::json_row(frame->data, row));
  }
  if (!newline.truthy()) return jinja::to_json(all, style);
  std::string lines;
  for (const Value& row : all.as_list()) lines += jinja::to_json(row, style) + '\n';
  return lines;
}

using Formatter = std::string (*)(Vm& vm, const FramePtr& frame, const Args& args);

template <Formatter kFormat>
Value print(Vm& vm, const Value& self, const Args& args) {
  frame_of(self)->print(kFormat(vm, frame_of(self), args));
  return {};
}

template <Formatter kFormat>
Value save(Vm& vm, const Value& self, const Args& args) {
  const bool by_position = !args.positional.empty();
  const Value path = by_position ? args.positional[0] : args.keyword("path");
  if (path.is_absent()) throw compilation_error("The argument 'path' is missing");
  std::vector<jinja::Keyword> options(args.keywords.begin(), args.keywords.end());
  std::erase_if(options,
                [&](const jinja::Keyword& option) { return !by_position && option.name.as_string() == "path"; });
  const std::string text = kFormat(vm, frame_of(self), {args.positional.subspan(by_position ? 1 : 0), options});
  write_file(std::string(jinja::expect_string(path, "path")), text);
  return {};
}

jinja::Method Table::method(std::string_view name) const {
  static constexpr jinja::NamedMethod kMethods[] = {
      {"print_table", print<markdown_text>},
      {"print_structure", print<structure_text>},
      {"print_csv", print<csv_text>},
      {"print_json", print<json_text>},
      {"to_csv", save<csv_text>},
      {"to_json", save<json_text>},
      {"select", select},
      {"exclude", exclude},
      {"rename", rename},
      {"limit", limit},
      {"order_by", order_by},
      {"distinct", distinct},
      {"where", where},
      {"find", find},
  };
  const jinja::Method own = jinja::find_method(kMethods, name);
  return own != nullptr ? own : table::find_reshaping(name);
}

}  // namespace

const FramePtr& table::frame_of(const Value& self) { return static_cast<const Table&>(self.as_object()).frame; }

Values table::one_or_several(const Value& key) { return is_several(key) ? jinja::to_values(key) : Values{key}; }

Value table::row_key(Vm& vm, const FramePtr& frame, std::size_t position, const Value& key) {
  const Value row = table::make_row(frame, position);
  if (key.is_object() && key.as_object().callable()) return vm.call(key, {row});
  Values cells;
  for (const Value& column : one_or_several(key)) {
    cells.push_back(row.as_object().item(column));
    if (cells.back().is_absent()) throw no_column(*frame, column);
  }
  return is_several(key) ? Value::tuple(std::move(cells)) : cells[0];
}

std::size_t table::column_at(const Frame& frame, const Value& name) {
  if (name.is_int() && name.as_int() >= 0 && name.as_int() < std::ssize(frame.data.names)) return name.as_int();
  if (const std::optional<std::size_t> column = frame.find(name)) return *column;
  throw no_column(frame, name);
}

Value make_table(TableData data, Printer print) {
  return Value::make<Table>(std::make_shared<const Frame>(std::move(data), std::move(print)));
}

const TableData* table_data(const Value& value) {
  return value.as<Table>() != nullptr ? &frame_of(value)->data : nullptr;
}

}  // namespace flowstone
