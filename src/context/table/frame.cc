#include "context/table/frame.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/builtins.h"
#include "jinja/modules.h"
#include "jinja/ops.h"

namespace flowstone::table {
namespace {

using jinja::Args;
using jinja::Method;
using jinja::NamedMethod;
using jinja::Value;
using jinja::Values;
using jinja::Vm;

/// "a" to "z", then "aa" to "zz" and so on.
std::string letter_name(std::size_t position) {
  std::string name(position / 26 + 1, static_cast<char>('a' + position % 26));
  return name;
}

void make_names_unique(Strings& names) {
  std::unordered_set<std::string> taken;
  std::unordered_map<std::string, std::size_t> repeats;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string stem = names[i].empty() ? letter_name(i) : names[i];
    for (names[i] = stem; !taken.insert(names[i]).second;) names[i] = fmt::format("{}_{}", stem, ++repeats[stem] + 1);
  }
}

TableData prepared(TableData data) {
  const std::size_t width = data.names.size();
  if (data.types.size() != width ||
      std::ranges::any_of(data.rows, [&](const Values& row) { return row.size() != width; })) {
    throw internal_error("A table's names, types and rows differ in length");
  }
  make_names_unique(data.names);
  for (std::size_t column = 0; column < width; ++column) {
    if (data.types[column] != CellType::kNumber) continue;
    for (Values& row : data.rows) {
      if (row[column].is_float() || jinja::is_integer(row[column]))
        row[column] = jinja::make_decimal(jinja::repr(row[column]));
    }
  }
  return data;
}

/// agate's MappedSequence: a tuple whose items may also go by the names of the table's columns.
class Sequence : public jinja::Object {
 public:
  explicit Sequence(FramePtr frame) : frame_(std::move(frame)) {}

  std::string_view type_name() const override { return "MappedSequence"; }
  std::string repr() const override {
    constexpr std::size_t kShown = 5;
    Strings parts;
    for (std::size_t i = 0; i < std::min(size(), kShown); ++i) parts.push_back(jinja::repr(at(i)));
    return fmt::format("<agate.{}: ({}{})>", type_name(), join(parts, ", "), size() > kShown ? ", ..." : "");
  }
  std::optional<std::size_t> length() const override { return size(); }
  Value iterate() const override {
    Values items;
    items.reserve(size());
    for (std::size_t i = 0; i < size(); ++i) items.push_back(at(i));
    return Value::tuple(std::move(items));
  }
  Value item(const Value& key) const override {
    if (!key.is_int()) return named(key);
    const auto position = static_cast<std::size_t>(key.as_int()) + (key.as_int() < 0 ? size() : 0);
    return position < size() ? at(position) : Value::absent();
  }
  bool equals(const Value& other) const override {
    if (!other.is_list_or_tuple() && other.as<Sequence>() == nullptr) return false;
    return jinja::equal(iterate(), Value::tuple(jinja::to_values(other)));
  }
  std::size_t hash() const override { return jinja::hash(iterate()); }
  Value keys() const override { return has_names() ? frame_->names : Value::absent(); }
  Value attribute(std::string_view name) const override {
    return name == "count" || name == "index" ? jinja::get_attribute(iterate(), name) : Value::absent();
  }
  Method method(std::string_view name) const override {
    static constexpr NamedMethod kMethods[] = {
        {"values", values}, {"keys", names}, {"items", items}, {"dict", dict}, {"get", get}};
    return jinja::find_method(kMethods, name);
  }

 protected:
  virtual std::size_t size() const = 0;
  virtual Value at(std::size_t position) const = 0;
  /// Whether there is one item per column.
  virtual bool has_names() const = 0;

  FramePtr frame_;

 private:
  Value named(const Value& name) const {
    const std::optional<std::size_t> position = has_names() ? frame_->find(name) : std::nullopt;
    return position ? at(*position) : Value::absent();
  }

  static const Sequence& expect_names(const Value& self, std::string_view function) {
    const Sequence& sequence = *self.as<Sequence>();
    if (sequence.has_names()) return sequence;
    throw compilation_error("{}() cannot be used here, because the rows of a table have no names", function)
        .hint("Use values().");
  }

  static Value values(Vm& /*vm*/, const Value& self, const Args& args) {
    args.expect_none("values");
    return self.as_object().iterate();
  }

  static Value names(Vm& /*vm*/, const Value& self, const Args& args) {
    args.expect_none("keys");
    const Sequence& sequence = *self.as<Sequence>();
    return sequence.has_names() ? sequence.frame_->names : Value();
  }

  static Value items(Vm& /*vm*/, const Value& self, const Args& args) {
    args.expect_none("items");
    const Sequence& sequence = expect_names(self, "items");
    Values pairs;
    for (const Value& name : sequence.frame_->names.as_list())
      pairs.push_back(Value::tuple({name, sequence.at(pairs.size())}));
    return Value::tuple(std::move(pairs));
  }

  static Value dict(Vm& vm, const Value& self, const Args& args) {
    args.expect_none("dict");
    expect_names(self, "dict");
    return jinja::to_dict(items(vm, self, args));
  }

  /// As in agate, a default that is false gives None.
  static Value get(Vm& /*vm*/, const Value& self, const Args& args) {
    const auto [key, fallback] = args.bind("get", {"key", "default"}, 1);
    const Value found = self.as<Sequence>()->named(key);
    return !found.is_absent() ? found : fallback.truthy() ? fallback : Value();
  }
};

class Row final : public Sequence {
 public:
  Row(FramePtr frame, std::size_t row) : Sequence(std::move(frame)), row_(row) {}

  std::string_view type_name() const override { return "Row"; }

 private:
  std::size_t size() const override { return frame_->data.names.size(); }
  Value at(std::size_t position) const override { return frame_->data.rows[row_][position]; }
  bool has_names() const override { return true; }

  std::size_t row_;
};

Values cells(const Value& column) { return column.as_object().iterate().as_list(); }

Values without_nulls(Values values) {
  std::erase_if(values, [](const Value& value) { return value.is_none(); });
  return values;
}

Value sorted(Values values) {
  std::ranges::stable_sort(values, less_with_nulls_last);
  return Value::list(std::move(values));
}

Value distinct_cells(const Value& column) { return Value::tuple(jinja::to_values(jinja::make_set(column))); }
Value known_cells(const Value& column) { return Value::tuple(without_nulls(cells(column))); }
Value sorted_cells(const Value& column) { return sorted(cells(column)); }
Value sorted_known_cells(const Value& column) { return sorted(without_nulls(cells(column))); }

template <Value (*kSelect)(const Value&)>
Value column_method(Vm& /*vm*/, const Value& self, const Args& args) {
  args.expect_none("values");
  return kSelect(self);
}

class Column final : public Sequence {
 public:
  Column(FramePtr frame, std::size_t column) : Sequence(std::move(frame)), column_(column) {}

  std::string_view type_name() const override { return "Column"; }
  Value iterate() const override { return frame_->column_values(column_); }
  Value attribute(std::string_view name) const override {
    if (name == "name") return frame_->names.as_list()[column_];
    if (name == "index") return column_;
    if (name == "data_type") return make_data_type(frame_->data.types[column_]);
    return Sequence::attribute(name);
  }
  Method method(std::string_view name) const override {
    static constexpr NamedMethod kMethods[] = {
        {"values_distinct", column_method<distinct_cells>},
        {"values_without_nulls", column_method<known_cells>},
        {"values_sorted", column_method<sorted_cells>},
        {"values_without_nulls_sorted", column_method<sorted_known_cells>},
    };
    const Method own = jinja::find_method(kMethods, name);
    return own != nullptr ? own : Sequence::method(name);
  }

 private:
  std::size_t size() const override { return frame_->data.rows.size(); }
  Value at(std::size_t position) const override { return frame_->data.rows[position][column_]; }
  bool has_names() const override { return false; }

  std::size_t column_;
};

/// All the rows or all the columns of a table.
template <typename Line>
class Lines final : public Sequence {
 public:
  using Sequence::Sequence;

  Value iterate() const override {
    return lines_.get([&] { return Sequence::iterate(); });
  }

 private:
  std::size_t size() const override { return has_names() ? frame_->data.names.size() : frame_->data.rows.size(); }
  Value at(std::size_t position) const override { return Value::make<Line>(frame_, position); }
  bool has_names() const override { return std::is_same_v<Line, Column>; }

  Kept lines_;
};

struct TypeNames {
  std::string_view label;
  std::string_view module;
};

/// In the order of CellType.
constexpr TypeNames kTypeNames[] = {
    {"Text", "agate.data_types.text"},
    {"Integer", "dbt_common.clients.agate_helper"},
    {"Number", "dbt_common.clients.agate_helper"},
    {"Boolean", "agate.data_types.boolean"},
    {"Date", "agate.data_types.date"},
    {"DateTime", "agate.data_types.date_time"},
    {"TimeDelta", "agate.data_types.time_delta"},
};

/// Templates can tell one from another only by its text, so that has the name of Python's class.
class DataType final : public jinja::Object {
 public:
  explicit DataType(CellType type) : names_(kTypeNames[static_cast<std::size_t>(type)]) {}

  std::string_view type_name() const override { return names_.label; }
  std::string repr() const override { return fmt::format("<{}.{} object>", names_.module, names_.label); }
  Value attribute(std::string_view name) const override {
    const bool in_agate = name == "cast" || name == "test" || name == "csvify" || name == "jsonify";
    return in_agate ? unsupported("DataType", name) : Value::absent();
  }
  bool equals(const Value& other) const override {
    return other.as<DataType>() != nullptr && jinja::type_name(other) == type_name();
  }
  std::size_t hash() const override { return jinja::hash_text(type_name()); }

 private:
  TypeNames names_;
};

}  // namespace

Frame::Frame(TableData cells, Printer printer)
    : data(prepared(std::move(cells))),
      print(std::move(printer)),
      names(Value::tuple({data.names.begin(), data.names.end()})),
      columns_(data.names.size()) {
  for (const std::string& name : data.names) positions_.emplace(name, positions_.size());
}

std::optional<std::size_t> Frame::find(const Value& name) const {
  const auto found = name.is_string() ? positions_.find(name.as_string()) : positions_.end();
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

const Value& Frame::column_values(std::size_t column) const {
  return columns_[column].get([&] {
    Values values;
    values.reserve(data.rows.size());
    for (const Values& row : data.rows) values.push_back(row[column]);
    return Value::tuple(std::move(values));
  });
}

Value make_row(FramePtr frame, std::size_t row) { return Value::make<Row>(std::move(frame), row); }
Value make_rows(FramePtr frame) { return Value::make<Lines<Row>>(std::move(frame)); }
Value make_columns(FramePtr frame) { return Value::make<Lines<Column>>(std::move(frame)); }
Value make_data_type(CellType type) { return Value::make<DataType>(type); }

std::string_view type_label(CellType type) { return kTypeNames[static_cast<std::size_t>(type)].label; }

bool less_with_nulls_last(const Value& a, const Value& b) {
  if (a.is_none() || b.is_none()) return !a.is_none();
  if (!a.is_tuple() || !b.is_tuple()) return jinja::less(a, b);
  const auto [left, right] = std::ranges::mismatch(a.as_list(), b.as_list(), jinja::equal);
  return right != b.as_list().end() && (left == a.as_list().end() || less_with_nulls_last(*left, *right));
}

Value unsupported(std::string_view type, std::string_view method) {
  return jinja::make_function(method, [name = fmt::format("{}.{}", type, method)](Vm&, const Args&) -> Value {
    throw compilation_error("agate's {}() is not supported", name)
        .hint("Do this in the query, or in a loop over the table's rows.");
  });
}

}  // namespace flowstone::table
