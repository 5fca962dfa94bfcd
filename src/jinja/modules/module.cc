#include "jinja/modules/module.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "jinja/modules.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

/// In dbt a module is a dict of its public names, so this is a mapping.
class Module final : public Object {
 public:
  explicit Module(const ModuleSpec& spec) : spec_(spec) {}

  std::string_view type_name() const override { return "module"; }
  std::string repr() const override { return fmt::format("<module '{}'>", spec_.name); }
  Method method(std::string_view name) const override { return find_method(spec_.functions, name); }
  Value attribute(std::string_view name) const override { return find_member(spec_.members, name); }
  Value item(const Value& key) const override {
    if (!key.is_string()) return Value::absent();
    const Method function = method(key.as_string());
    if (function == nullptr) return attribute(key.as_string());
    return make_function(key.as_string(), [function](Vm& vm, const Args& args) { return function(vm, {}, args); });
  }
  bool is_mapping() const override { return true; }
  std::optional<std::size_t> length() const override { return spec_.functions.size() + spec_.members.size(); }
  Value iterate() const override {
    Values names;
    for (const NamedMethod& function : spec_.functions) names.emplace_back(function.name);
    for (const Member& member : spec_.members) names.emplace_back(member.name);
    return Value::list(std::move(names));
  }

 private:
  const ModuleSpec& spec_;
};

class Class final : public Object {
 public:
  explicit Class(const ClassSpec& spec) : spec_(spec) {}

  std::string_view type_name() const override { return "type"; }
  std::string repr() const override { return fmt::format("<class '{}'>", spec_.name); }
  Method method(std::string_view name) const override { return find_method(spec_.class_methods, name); }
  Value attribute(std::string_view name) const override {
    if (spec_.instance_method == nullptr || spec_.instance_method(name) == nullptr) {
      return find_member(spec_.constants, name);
    }
    return make_function(name, [&spec = spec_, name = std::string(name)](Vm& vm, const Args& args) {
      if (args.positional.empty() || !is_instance(args.positional[0], spec)) {
        throw compilation_error("{}.{}() needs a '{}' object as its first argument", spec.name, name, spec.name);
      }
      return spec.instance_method(name)(vm, args.positional[0], {args.positional.subspan(1), args.keywords});
    });
  }
  bool callable() const override { return true; }
  Value call(Vm& vm, const Args& args) override {
    if (spec_.construct == nullptr) throw compilation_error("cannot create '{}' instances", spec_.name);
    return spec_.construct(vm, {}, args);
  }
  bool equals(const Value& other) const override {
    const auto* type = other.as<Class>();
    return type != nullptr && &type->spec_ == &spec_;
  }
  std::size_t hash() const override { return hash_text(spec_.name); }

 private:
  static bool is_instance(const Value& value, const ClassSpec& spec) {
    const std::string_view type = jinja::type_name(value);
    return type == spec.name || (type == "datetime.datetime" && spec.name == "datetime.date");
  }

  const ClassSpec& spec_;
};

class Record final : public Object {
 public:
  Record(std::string_view type, std::span<const std::string_view> fields, Values items)
      : type_(type), fields_(fields), tuple_(Value::tuple(std::move(items))) {}

  std::string_view type_name() const override { return type_; }
  std::string repr() const override {
    Strings parts;
    for (const std::string_view field : fields_) {
      parts.push_back(fmt::format("{}={}", field, jinja::repr(attribute(field))));
    }
    return fmt::format("{}({})", type_, join(parts, ", "));
  }
  Value attribute(std::string_view name) const override {
    const auto field = std::ranges::find(fields_, name);
    return field == fields_.end() ? Value::absent() : tuple_.as_list()[field - fields_.begin()];
  }
  Value item(const Value& key) const override { return key.is_int() ? get_item(tuple_, key) : Value::absent(); }
  std::optional<std::size_t> length() const override { return tuple_.as_list().size(); }
  Value iterate() const override { return tuple_; }
  bool equals(const Value& other) const override { return equal(tuple_, plain(other)); }
  std::size_t hash() const override { return jinja::hash(tuple_); }
  std::optional<int> compare(const Value& other) const override {
    if (!plain(other).is_tuple()) return std::nullopt;
    return less(tuple_, plain(other)) ? -1 : static_cast<int>(!equals(other));
  }

 private:
  static const Value& plain(const Value& value) {
    const auto* record = value.as<Record>();
    return record != nullptr ? record->tuple_ : value;
  }

  std::string_view type_;
  std::span<const std::string_view> fields_;
  Value tuple_;
};

}  // namespace

Value make_class(const ClassSpec& spec) { return Value::make<Class>(spec); }

Value find_member(std::span<const Member> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Member::name);
  return found == table.end() ? Value::absent() : found->make();
}

Value make_record(std::string_view type, std::span<const std::string_view> fields, Values items) {
  return Value::make<Record>(type, fields, std::move(items));
}

std::int64_t int_or(const Value& argument, std::string_view what, std::int64_t fallback) {
  return argument.is_absent() ? fallback : expect_int(argument, what);
}

Value find_module(std::string_view name) {
  for (const ModuleSpec* spec : {&datetime_module(), &pytz_module(), &re_module(), &itertools_module()}) {
    if (spec->name == name) return Value::make<Module>(*spec);
  }
  return Value::absent();
}

}  // namespace flowstone::jinja
