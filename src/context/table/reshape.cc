#include "context/table/reshape.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/modules.h"
#include "jinja/ops.h"

namespace flowstone::table {
namespace {

using jinja::Args;
using jinja::Value;
using jinja::Values;
using jinja::Vm;
using Positions = std::vector<std::size_t>;

Positions columns_at(const Frame& frame, const Value& key) {
  Positions columns;
  for (const Value& name : key.is_nothing() ? Values() : one_or_several(key)) columns.push_back(column_at(frame, name));
  return columns;
}

Values cells_at(const Values& row, const Positions& columns) {
  Values cells;
  for (const std::size_t column : columns) cells.push_back(row[column]);
  return cells;
}

/// It has these columns, and no rows.
TableData shape_of(const TableData& data, const Positions& columns) {
  TableData shape;
  for (const std::size_t column : columns) {
    shape.names.push_back(data.names[column]);
    shape.types.push_back(data.types[column]);
  }
  return shape;
}

const Frame& other_frame(const Value& value, std::string_view function) {
  if (table_data(value) == nullptr)
    throw compilation_error("{}() needs a table, not {}", function, jinja::type_name(value));
  return *frame_of(value);
}

/// Gives each key a number, in the order in which they first come.
class Numbering {
 public:
  /// The number, and whether the key is new.
  std::pair<std::size_t, bool> of(const Value& key) {
    if (const Value* known = numbers_.find_key(key)) return {known->as_int(), false};
    numbers_.set_key(key, numbers_.size());
    return {numbers_.size() - 1, true};
  }

 private:
  jinja::Dict numbers_;
};

/// A column of several types holds text, and one of whole numbers holds decimals, as agate's own guess has it.
void add_guessed_column(TableData& data, std::string name) {
  const std::size_t column = data.names.size();
  const CellType type = type_of_column(data.rows, column);
  for (Values& row : data.rows) {
    if (type == CellType::kText && !row[column].is_none()) row[column] = jinja::to_string(row[column]);
  }
  data.names.push_back(std::move(name));
  data.types.push_back(type == CellType::kInteger ? CellType::kNumber : type);
}

/// One row for each key, and one column for each property.
Value spread(const Frame& frame, const Positions& keys, std::size_t property, std::size_t value,
             const Value& fallback) {
  TableData data = shape_of(frame.data, keys);
  Numbering rows;
  Numbering columns;
  Strings names;
  for (const Values& row : frame.data.rows) {
    if (columns.of(jinja::to_string(row[property])).second) names.push_back(jinja::to_string(row[property]));
  }
  const bool is_number = frame.data.types[value] == CellType::kNumber;
  for (const Values& row : frame.data.rows) {
    const auto [place, is_new] = rows.of(Value::tuple(cells_at(row, keys)));
    if (is_new) {
      data.rows.push_back(cells_at(row, keys));
      data.rows.back().resize(keys.size() + names.size(), !fallback.is_absent() ? fallback
                                                          : is_number           ? Value(0)
                                                                                : Value());
    }
    data.rows[place][keys.size() + columns.of(jinja::to_string(row[property])).first] = row[value];
  }
  for (std::string& name : names) add_guessed_column(data, std::move(name));
  return make_table(std::move(data), frame.print);
}

Value denormalize(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [key, property, value, fallback] =
      args.bind("denormalize", {"key", "property_column", "value_column", "default_value"}, 0);
  const Frame& frame = *frame_of(self);
  return spread(frame, columns_at(frame, key), column_at(frame, property.is_absent() ? "property" : property),
                column_at(frame, value.is_absent() ? "value" : value), fallback);
}

Value pivot(Vm& vm, const Value& self, const Args& args) {
  const auto [key, across, aggregation, computation, fallback, key_name] =
      args.bind("pivot", {"key", "pivot", "aggregation", "computation", "default_value", "key_name"}, 0);
  for (const Value& formula : {aggregation, computation}) expect_no_formulas(formula, "pivot");
  const FramePtr& frame = frame_of(self);
  Values keys = key.is_nothing() ? Values() : one_or_several(key);
  Positions kept(keys.size());
  std::iota(kept.begin(), kept.end(), 0);
  if (!across.is_nothing()) keys.push_back(across);
  if (keys.empty()) return Value::dict({{"Count", frame->data.rows.size()}});

  TableData counts;
  Numbering groups;
  for (std::size_t row = 0; row < frame->data.rows.size(); ++row) {
    Values cells;
    for (const Value& part : keys) cells.push_back(row_key(vm, frame, row, part));
    const auto [place, is_new] = groups.of(Value::tuple(cells));
    if (is_new) counts.rows.emplace_back(std::move(cells)).emplace_back(0);
    counts.rows[place].back() = counts.rows[place].back().as_int() + 1;
  }
  for (const Value& part : keys) {
    const bool is_function = part.is_object();
    counts.names.push_back(is_function ? "group" : frame->data.names[column_at(*frame, part)]);
    counts.types.push_back(is_function ? type_of_column(counts.rows, counts.types.size())
                                       : frame->data.types[column_at(*frame, part)]);
  }
  if (!key_name.is_nothing() && kept.size() == 1) counts.names[0] = jinja::to_string(key_name);
  counts.names.emplace_back("Count");
  counts.types.push_back(CellType::kNumber);
  const Value table = make_table(std::move(counts), frame->print);
  return across.is_nothing() ? table : spread(*frame_of(table), kept, kept.size(), kept.size() + 1, fallback);
}

Value normalize(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [key, properties, property, value] =
      args.bind("normalize", {"key", "properties", "property_column", "value_column"}, 2);
  const Frame& frame = *frame_of(self);
  const Positions keys = columns_at(frame, key);
  const Positions columns = columns_at(frame, properties);
  TableData data = shape_of(frame.data, keys);
  for (const Values& row : frame.data.rows) {
    for (const std::size_t column : columns) {
      Values& added = data.rows.emplace_back(cells_at(row, keys));
      added.insert(added.end(), {frame.data.names[column], row[column]});
    }
  }
  add_guessed_column(data, property.is_absent() ? "property" : jinja::to_string(property));
  add_guessed_column(data, value.is_absent() ? "value" : jinja::to_string(value));
  return make_table(std::move(data), frame.print);
}

Value join_tables(Vm& vm, const Value& self, const Args& args) {
  const auto [other, left_key, given_key, inner, full_outer, require_match, wanted] =
      args.bind("join", {"right_table", "left_key", "right_key", "inner", "full_outer", "require_match", "columns"}, 1);
  if (inner.truthy() && full_outer.truthy())
    throw compilation_error("A join can not be both \"inner\" and \"full_outer\".");
  const FramePtr& left = frame_of(self);
  const TableData& right = other_frame(other, "join").data;
  const Value& right_key = given_key.is_nothing() ? left_key : given_key;
  // With no key, rows are matched by their numbers.
  const bool by_number = left_key.is_nothing();
  const auto key_of = [&](const FramePtr& frame, std::size_t row, const Value& key) {
    return by_number ? Value(row) : row_key(vm, frame, row, key);
  };
  const bool drops_key =
      !left_key.is_nothing() && !right_key.is_object() && !full_outer.truthy() && wanted.is_nothing();
  const Positions listed = columns_at(*frame_of(other), drops_key ? right_key : wanted);
  TableData data{left->data.names, left->data.types, {}};
  Positions added;
  for (std::size_t column = 0; column < right.names.size(); ++column) {
    if ((std::ranges::count(listed, column) > 0) == wanted.is_nothing()) continue;
    added.push_back(column);
    data.names.push_back(right.names[column] + (left->find(right.names[column]) ? "2" : ""));
    data.types.push_back(right.types[column]);
  }

  Numbering keys;
  std::vector<Positions> matches;
  for (std::size_t row = 0; row < right.rows.size(); ++row) {
    const auto [place, is_new] = keys.of(key_of(frame_of(other), row, right_key));
    (is_new ? matches.emplace_back() : matches[place]).push_back(row);
  }
  std::vector<bool> is_matched(right.rows.size());
  const auto add_row = [&](Values cells, const Values* partner) {
    for (const std::size_t column : added) cells.push_back(partner != nullptr ? (*partner)[column] : Value());
    data.rows.push_back(std::move(cells));
  };
  for (std::size_t row = 0; row < left->data.rows.size(); ++row) {
    const Value key = key_of(left, row, left_key);
    if (const std::size_t place = keys.of(key).first; place < matches.size()) {
      for (const std::size_t match : matches[place]) {
        add_row(left->data.rows[row], &right.rows[match]);
        is_matched[match] = true;
      }
    } else if (require_match.truthy()) {
      throw compilation_error("Left key \"{}\" does not have a matching right key.", jinja::to_string(key));
    } else if (!inner.truthy()) {
      add_row(left->data.rows[row], nullptr);
    }
  }
  for (std::size_t row = 0; full_outer.truthy() && row < right.rows.size(); ++row) {
    if (!is_matched[row]) add_row(Values(left->data.names.size()), &right.rows[row]);
  }
  return make_table(std::move(data), left->print);
}

/// As in agate, the table on which it is called has no part in the result.
Value merge(Vm& /*vm*/, const Value& self, const Args& args) {
  const Values tables = jinja::to_values(args.bind("merge", {"tables"})[0]);
  TableData data;
  Numbering columns;
  for (const Value& table : tables) {
    const TableData& part = other_frame(table, "merge").data;
    Positions places;
    for (std::size_t column = 0; column < part.names.size(); ++column) {
      const auto [place, is_new] = columns.of(part.names[column]);
      places.push_back(place);
      if (is_new) data.names.push_back(part.names[column]);
      if (is_new) data.types.push_back(part.types[column]);
      if (data.types[place] != part.types[column])
        throw compilation_error("Tables contain columns with the same names, but different types.");
    }
    for (const Values& row : part.rows) {
      Values& added = data.rows.emplace_back(data.names.size());
      for (std::size_t column = 0; column < row.size(); ++column) added[places[column]] = row[column];
    }
  }
  for (Values& row : data.rows) row.resize(data.names.size());
  return make_table(std::move(data), frame_of(self)->print);
}

Value homogenize(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [key, expected, fallback] = args.bind("homogenize", {"key", "compare_values", "default_row"}, 2);
  const Frame& frame = *frame_of(self);
  const Positions keys = columns_at(frame, key);
  TableData data = frame.data;
  Numbering seen;
  for (const Values& row : data.rows) seen.of(Value::tuple(cells_at(row, keys)));
  for (const Value& wanted : jinja::to_values(expected)) {
    const Values cells = one_or_several(wanted);
    if (cells.size() != keys.size()) throw compilation_error("homogenize() needs a value for each column of its key");
    if (!seen.of(Value::tuple(cells)).second) continue;
    const Values others = fallback.is_nothing() ? Values() : jinja::to_values(fallback);
    Values& row = data.rows.emplace_back();
    for (std::size_t column = 0, next = 0; column < data.names.size(); ++column) {
      const auto part = std::ranges::find(keys, column);
      row.push_back(part != keys.end() ? cells[part - keys.begin()] : next < others.size() ? others[next++] : Value());
    }
  }
  return make_table(std::move(data), frame.print);
}

Value aggregate(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  expect_no_formulas(args.bind("aggregate", {"aggregations"})[0], "aggregate");
  return Value::dict();
}

Value compute(Vm& /*vm*/, const Value& self, const Args& args) {
  expect_no_formulas(args.bind("compute", {"computations", "replace"}, 1)[0], "compute");
  return self;
}

}  // namespace

jinja::Method find_reshaping(std::string_view name) {
  static constexpr jinja::NamedMethod kMethods[] = {
      {"group_by", group_by},     {"pivot", pivot},         {"join", join_tables},
      {"merge", merge},           {"normalize", normalize}, {"denormalize", denormalize},
      {"homogenize", homogenize}, {"aggregate", aggregate}, {"compute", compute}};
  return jinja::find_method(kMethods, name);
}

CellType type_of_column(const std::vector<Values>& rows, std::size_t column) {
  const auto type_of = [](const Value& cell) {
    if (cell.is_bool()) return CellType::kBoolean;
    if (jinja::is_integer(cell)) return CellType::kInteger;
    if (cell.is_float() || jinja::is_decimal(cell)) return CellType::kNumber;
    const std::string_view name = jinja::type_name(cell);
    if (name.ends_with("timedelta")) return CellType::kTimeDelta;
    return name.ends_with("datetime") ? CellType::kDateTime
           : name.ends_with("date")   ? CellType::kDate
                                      : CellType::kText;
  };
  const auto is_number = [](CellType type) { return type == CellType::kInteger || type == CellType::kNumber; };
  std::optional<CellType> found;
  for (const Values& row : rows) {
    if (row[column].is_none()) continue;
    const CellType type = type_of(row[column]);
    found = found.value_or(type) == type           ? type
            : is_number(type) && is_number(*found) ? CellType::kNumber
                                                   : CellType::kText;
  }
  return found.value_or(CellType::kText);
}

void expect_no_formulas(const Value& formulas, std::string_view function) {
  if (!formulas.truthy()) return;
  throw compilation_error("{}() was given {}, but it takes agate's own classes, which templates cannot make", function,
                          jinja::repr(formulas))
      .hint("Do this in the query, or with filters such as `sum` on a column's values().");
}

}  // namespace flowstone::table
