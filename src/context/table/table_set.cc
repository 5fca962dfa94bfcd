// agate's TableSet: tables of one shape, each under a key.
#include "base/error.h"
#include "context/table/reshape.h"
#include "jinja/ops.h"
#include "jinja/vm.h"
#include "sql/tokens.h"

namespace flowstone::table {
namespace {

using jinja::Args;
using jinja::Value;
using jinja::Values;
using jinja::Vm;

class TableSet final : public jinja::Object {
 public:
  /// `members` is a dict of tables, or of sets. `shape` has their columns.
  TableSet(Value members, std::string key_name, FramePtr shape)
      : members_(std::move(members)), key_name_(std::move(key_name)), shape_(std::move(shape)) {}

  std::string_view type_name() const override { return "TableSet"; }
  std::string str() const override {
    TableData sizes{{"table", "rows"}, {CellType::kText, CellType::kText}, {}};
    for (const auto& [key, member] : members_.as_dict())
      sizes.rows.push_back({key, std::to_string(member.as_object().length().value_or(0))});
    return format_table(sizes, {.max_column_width = std::nullopt});
  }
  std::optional<std::size_t> length() const override { return members_.as_dict().size(); }
  Value iterate() const override {
    return entries([](const Value&, const Value& member) { return member; });
  }
  Value item(const Value& key) const override {
    if (key.is_int()) return jinja::get_item(iterate(), key);
    const Value* found = members_.as_dict().find_key(key);
    return found != nullptr ? *found : Value::absent();
  }
  jinja::Method method(std::string_view name) const override {
    static constexpr jinja::NamedMethod kMethods[] = {
        {"keys", names}, {"values", values}, {"items", items},   {"dict", dict},
        {"get", get},    {"merge", merge},   {"having", having}, {"aggregate", aggregate}};
    return jinja::find_method(kMethods, name);
  }
  Value attribute(std::string_view name) const override {
    if (name == "key_name") return key_name_;
    if (name == "column_names") return shape_->names;
    if (!sql::has_word("select exclude where order_by limit distinct group_by join pivot normalize denormalize "
                       "homogenize compute rename",
                       name))
      return Value::absent();
    // These act on each member.
    return jinja::make_function(name, [self = Value::share(*this), name = std::string(name)](Vm& vm, const Args& args) {
      const TableSet& set = of(self);
      const Value members = Value::dict();
      FramePtr shape = set.shape_;
      for (const auto& [key, member] : set.members_.as_dict()) {
        const Value changed = vm.call(jinja::get_attribute(member, name), args);
        members.as_dict().set_key(key, changed);
        if (table_data(changed) != nullptr) shape = frame_of(changed);
      }
      return Value::make<TableSet>(members, set.key_name_, shape);
    });
  }

 private:
  static const TableSet& of(const Value& self) { return *self.as<TableSet>(); }

  Value entries(const std::function<Value(const Value&, const Value&)>& pick) const {
    Values all;
    for (const auto& [key, member] : members_.as_dict()) all.push_back(pick(key, member));
    return Value::tuple(std::move(all));
  }

  static Value names(Vm& /*vm*/, const Value& self, const Args& /*args*/) {
    return of(self).entries([](const Value& key, const Value&) { return key; });
  }
  static Value values(Vm& /*vm*/, const Value& self, const Args& /*args*/) { return of(self).iterate(); }
  static Value items(Vm& /*vm*/, const Value& self, const Args& /*args*/) {
    return of(self).entries([](const Value& key, const Value& member) { return Value::tuple({key, member}); });
  }
  static Value dict(Vm& /*vm*/, const Value& self, const Args& /*args*/) { return jinja::to_dict(of(self).members_); }
  static Value get(Vm& /*vm*/, const Value& self, const Args& args) {
    const auto [key, fallback] = args.bind("get", {"key", "default"}, 1);
    const Value* found = of(self).members_.as_dict().find_key(key);
    return found != nullptr ? *found : fallback.truthy() ? fallback : Value();
  }

  static Value having(Vm& vm, const Value& self, const Args& args) {
    const auto [formulas, test] = args.bind("having", {"aggregations", "test"});
    expect_no_formulas(formulas, "having");
    const Value kept = vm.call(test, {Value::dict()}).truthy() ? of(self).members_ : Value::dict();
    return Value::make<TableSet>(kept, of(self).key_name_, of(self).shape_);
  }

  static Value merge(Vm& /*vm*/, const Value& self, const Args& args) {
    const auto [groups, name] = args.bind("merge", {"groups", "group_name"}, 0);
    const TableSet& set = of(self);
    const Values keys = jinja::to_values(groups.is_nothing() ? set.members_ : groups);
    if (keys.size() != set.length()) throw compilation_error("Groups length must be equal to TableSet length.");
    TableData data{set.shape_->data.names, set.shape_->data.types, {}};
    std::size_t index = 0;
    for (const auto& entry : set.members_.as_dict()) {
      if (table_data(entry.value) == nullptr) throw compilation_error("merge() cannot be used on groups of groups");
      for (Values row : table_data(entry.value)->rows) {
        row.insert(row.begin(), keys[index]);
        data.rows.push_back(std::move(row));
      }
      ++index;
    }
    data.names.insert(data.names.begin(), name.is_nothing() ? set.key_name_ : jinja::to_string(name));
    data.types.insert(data.types.begin(), type_of_column(data.rows, 0));
    return make_table(std::move(data), set.shape_->print);
  }

  /// One row for each innermost group, with its keys.
  void list_keys(const Values& outer, TableData& data) const {
    if (data.names.size() == outer.size()) data.names.push_back(key_name_);
    for (const auto& [key, member] : members_.as_dict()) {
      Values row = outer;
      row.push_back(key);
      member.as<TableSet>() != nullptr ? of(member).list_keys(row, data) : data.rows.push_back(std::move(row));
    }
  }

  static Value aggregate(Vm& /*vm*/, const Value& self, const Args& args) {
    expect_no_formulas(args.bind("aggregate", {"aggregations"})[0], "aggregate");
    TableData data;
    of(self).list_keys({}, data);
    while (data.types.size() < data.names.size()) data.types.push_back(type_of_column(data.rows, data.types.size()));
    return make_table(std::move(data), of(self).shape_->print);
  }

  Value members_;
  std::string key_name_;
  FramePtr shape_;
};

}  // namespace

Value group_by(Vm& vm, const Value& self, const Args& args) {
  const auto [key, key_name] = args.bind("group_by", {"key", "key_name"}, 1);
  const FramePtr& frame = frame_of(self);
  const bool is_function = key.is_object() && key.as_object().callable();
  std::string name = is_function ? "group" : frame->data.names[column_at(*frame, key)];
  if (!key_name.is_nothing()) name = jinja::to_string(key_name);
  jinja::Dict places;
  std::vector<TableData> groups;
  for (std::size_t row = 0; row < frame->data.rows.size(); ++row) {
    const Value value = row_key(vm, frame, row, key);
    if (places.find_key(value) == nullptr) {
      places.set_key(value, groups.size());
      groups.push_back({frame->data.names, frame->data.types, {}});
    }
    groups[places.find_key(value)->as_int()].rows.push_back(frame->data.rows[row]);
  }
  const Value members = Value::dict();
  for (const auto& [value, place] : places)
    members.as_dict().set_key(value, make_table(std::move(groups[place.as_int()]), frame->print));
  return Value::make<TableSet>(members, std::move(name), frame);
}

}  // namespace flowstone::table
