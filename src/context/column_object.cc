#include "context/column_object.h"

#include <array>

#include "base/error.h"
#include "context/context.h"
#include "context/record.h"
#include "jinja/ops.h"
#include "sql/tokens.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

/// What dbt reports for text that has no declared size.
constexpr std::int64_t kDefaultStringSize = 256;

bool is_standard(const Dialect& dialect) { return dialect.traits().standard_types; }

std::string string_type(const Dialect& dialect, const Value& size) {
  if (!is_standard(dialect)) return std::string(dialect.type_name(SeedType::kText));
  return fmt::format("character varying({})", jinja::to_string(size));
}

std::string numeric_type(const Dialect& dialect, std::string_view type, const Value& precision, const Value& scale) {
  if (precision.is_nothing() || scale.is_nothing()) return std::string(type);
  if (!is_standard(dialect))
    return fmt::format("Decimal({}, {})", jinja::to_string(precision), jinja::to_string(scale));
  return fmt::format("{}({},{})", type, jinja::to_string(precision), jinja::to_string(scale));
}

/// `char_size`, `numeric_precision` and `numeric_scale`.
using Sizes = std::array<Value, 3>;

/// One parameter is the size of text, and two are those of a decimal.
Sizes parse_sizes(std::string_view type) {
  const Strings parts = split(type, '(');
  const Strings numbers = parts.size() > 1 ? split(parts[1], ',') : Strings{};
  Sizes sizes;
  for (std::size_t i = 0; i < numbers.size() && numbers.size() <= 2; ++i)
    sizes[numbers.size() - 1 + i] = std::atoi(numbers[i].c_str());
  return sizes;
}

class ColumnObject final : public jinja::Object {
 public:
  ColumnObject(Column column, const Dialect& dialect, Sizes sizes = {})
      : column(std::move(column)), dialect(dialect), sizes_(std::move(sizes)) {
    for (Value& size : sizes_) {
      if (size.is_absent()) size = {};
    }
    if (!is_standard(dialect) && (family() == TypeFamily::kText || family() == TypeFamily::kDecimal))
      sizes_ = parse_sizes(dtype());
  }

  std::string_view type_name() const override { return "Column"; }
  std::string repr() const override { return fmt::format("<Column {} ({})>", column.name, data_type()); }
  jinja::Method method(std::string_view name) const override;

  Value attribute(std::string_view name) const override {
    if (name == "name" || name == "column") return column.name;
    if (name == "dtype") return dtype();
    if (name == "data_type" || name == "expanded_data_type") return data_type();
    if (name == "quoted") return dialect.quote(column.name);
    if (name == "char_size") return sizes_[0];
    if (name == "numeric_precision") return sizes_[1];
    if (name == "numeric_scale") return sizes_[2];
    if (name == "fields") return columns_value(fields(), dialect);
    if (is_standard(dialect)) return Value::absent();
    if (name == "is_nullable") return column.type.find("Nullable(") < wrappers();
    return name == "is_low_cardinality" ? Value(column.type.starts_with("LowCardinality(")) : Value::absent();
  }

  bool equals(const Value& other) const override {
    const auto* that = other.as<ColumnObject>();
    return that != nullptr && that->column.name == column.name && that->data_type() == data_type();
  }
  std::size_t hash() const override { return std::hash<std::string>{}(column.name); }

  /// As in dbt, a standard type with parameters, such as `DECIMAL(10,2)`, is of no family.
  TypeFamily family() const {
    return is_standard(dialect) && flowstone::contains(column.type, "(") ? TypeFamily::kOther
                                                                         : dialect.family(column.type);
  }
  std::string_view dtype() const { return dialect.bare_type(column.type); }
  bool is_struct() const { return lower(column.type).starts_with("struct"); }
  Value string_size() const { return sizes_[0].is_none() ? Value(kDefaultStringSize) : sizes_[0]; }

  std::string data_type() const {
    if (family() == TypeFamily::kText)
      return std::string(column.type).replace(wrappers(), dtype().size(), string_type(dialect, string_size()));
    return family() == TypeFamily::kDecimal && is_standard(dialect)
               ? numeric_type(dialect, column.type, sizes_[1], sizes_[2])
               : column.type;
  }

  /// The members of a struct.
  Columns fields() const {
    Columns members;
    const std::size_t open = column.type.find('(');
    if (!is_struct() || open == std::string::npos || !column.type.ends_with(')')) return members;
    for (const std::string& member :
         split_list(column.type.substr(open + 1, column.type.size() - open - 2), dialect.traits().syntax)) {
      const SqlToken name = tokenize_sql(member, dialect.traits().syntax).at(0);
      members.push_back({name.name(), std::string(trim(std::string_view(member).substr(name.text.size())))});
    }
    return members;
  }

  void flatten(Columns& out) const {
    const Columns members = fields();
    if (members.empty()) out.push_back(column);
    for (const Column& member : members)
      ColumnObject({column.name + "." + member.name, member.type}, dialect).flatten(out);
  }

  const Column column;
  const Dialect& dialect;

 private:
  /// The length of the text that comes before dtype() in the column's type.
  std::size_t wrappers() const { return static_cast<std::size_t>(dtype().data() - column.type.data()); }

  Sizes sizes_;
};

const ColumnObject& self_of(const Value& self) { return *self.as<ColumnObject>(); }
const Dialect& dialect_of(Vm& vm) { return Context::of(vm).runtime().engine.dialect(); }

template <TypeFamily... Families>
Value is_of(Vm& /*vm*/, const Value& self, const Args& /*args*/) {
  return ((self_of(self).family() == Families) || ...);
}

Value string_size(Vm& /*vm*/, const Value& self, const Args& /*args*/) {
  if (self_of(self).family() != TypeFamily::kText)
    throw runtime_error("string_size() was called on '{}', which is no string column.", self_of(self).column.name);
  return self_of(self).string_size();
}

Value can_expand_to(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [given] = args.bind("can_expand_to", {"other_column"});
  const auto* other = given.as<ColumnObject>();
  return other != nullptr && other->family() == TypeFamily::kText && self_of(self).family() == TypeFamily::kText &&
         jinja::less(self_of(self).string_size(), other->string_size());
}

Value flatten(Vm& /*vm*/, const Value& self, const Args& /*args*/) {
  Columns flat;
  self_of(self).flatten(flat);
  return columns_value(flat, self_of(self).dialect);
}

Value construct(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, type, size, precision, scale] =
      args.bind("Column", {"column", "dtype", "char_size", "numeric_precision", "numeric_scale"}, 2);
  return Value::make<ColumnObject>(Column{jinja::to_string(name), jinja::to_string(type)}, dialect_of(vm),
                                   std::array{size, precision, scale});
}

Value create(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, type] = args.bind("create", {"name", "label_or_dtype"});
  return Value::make<ColumnObject>(
      Column{jinja::to_string(name), std::string(dialect_of(vm).translate_type(jinja::to_string(type)))},
      dialect_of(vm));
}

Value from_description(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, raw] = args.bind("from_description", {"name", "raw_data_type"});
  const std::string type = jinja::to_string(raw);
  const Dialect& dialect = dialect_of(vm);
  if (!is_standard(dialect)) return Value::make<ColumnObject>(Column{jinja::to_string(name), type}, dialect);
  return Value::make<ColumnObject>(Column{jinja::to_string(name), type.substr(0, type.find('('))}, dialect,
                                   parse_sizes(type));
}

constexpr std::array<jinja::NamedMethod, 5> kClassMethods = {{
    {"create", create},
    {"from_description", from_description},
    {"translate_type",
     [](Vm& vm, const Value&, const Args& args) -> Value {
       return dialect_of(vm).translate_type(jinja::to_string(args.bind("translate_type", {"dtype"})[0]));
     }},
    {"string_type",
     [](Vm& vm, const Value&, const Args& args) -> Value {
       return string_type(dialect_of(vm), args.bind("string_type", {"size"})[0]);
     }},
    {"numeric_type",
     [](Vm& vm, const Value&, const Args& args) -> Value {
       const auto [type, precision, scale] = args.bind("numeric_type", {"dtype", "precision", "scale"});
       return numeric_type(dialect_of(vm), jinja::to_string(type), precision, scale);
     }},
}};

constexpr std::array<jinja::NamedMethod, 10> kMethods = {{
    {"is_string", is_of<TypeFamily::kText>},
    {"is_integer", is_of<TypeFamily::kInteger>},
    {"is_float", is_of<TypeFamily::kFloat>},
    {"is_numeric", is_of<TypeFamily::kDecimal>},
    {"is_number", is_of<TypeFamily::kInteger, TypeFamily::kFloat, TypeFamily::kDecimal>},
    {"is_struct", [](Vm&, const Value& self, const Args&) -> Value { return self_of(self).is_struct(); }},
    {"string_size", string_size},
    {"can_expand_to", can_expand_to},
    {"flatten", flatten},
    {"literal",
     [](Vm&, const Value& self, const Args& args) -> Value {
       return fmt::format("{}::{}", jinja::to_string(args.bind("literal", {"value"})[0]), self_of(self).data_type());
     }},
}};

jinja::Method ColumnObject::method(std::string_view name) const {
  const jinja::Method own = jinja::find_method(kMethods, name);
  return own != nullptr ? own : jinja::find_method(kClassMethods, name);
}

}  // namespace

Value columns_value(const Columns& columns, const Dialect& dialect) {
  jinja::Values values;
  for (const Column& column : columns) values.push_back(Value::make<ColumnObject>(column, dialect));
  return Value::list(std::move(values));
}

Columns to_columns(const Value& values) {
  Columns columns;
  for (const Value& value : values.is_nothing() ? jinja::Values{} : jinja::to_values(values)) {
    if (const auto* object = value.as<ColumnObject>()) {
      columns.push_back({object->column.name, object->data_type()});
    } else if (value.is_string()) {
      columns.push_back({std::string(value.as_string()), ""});
    } else {
      columns.push_back({jinja::to_string(jinja::get_attribute(value, "name")),
                         jinja::to_string(jinja::get_attribute(value, "data_type"))});
    }
  }
  return columns;
}

Value column_class() { return make_callable("Column", construct, kClassMethods); }

}  // namespace flowstone
