// The filters that take any value.

#include "base/error.h"
#include "jinja/builtins.h"
#include "jinja/library/arguments.h"
#include "jinja/library/strings.h"
#include "jinja/library/tables.h"
#include "jinja/ops.h"
#include "jinja/undefined.h"

namespace flowstone::jinja {
namespace {

Value with_default(const Value& self, const Args& args) {
  const auto [fallback, boolean] = args.bind("default", {"default_value", "boolean"}, 0);
  if (!self.is_undefined() && (!boolean.truthy() || self.truthy())) return self;
  return fallback.is_absent() ? Value::interned("") : fallback;
}

/// As `self.name`, but never an item.
Value attr(const Value& self, const Args& args) {
  const auto [given] = args.bind("attr", {"name"});
  const std::string_view name = expect_string(given, "the name of an attribute");
  if (absorbs(self)) return absorbed_attribute(self, name);
  const bool only_an_item = self.is_dict() ? find_builtin_method(self, name) == nullptr
                                           : self.is_object() && self.as_object().method(name) == nullptr &&
                                                 self.as_object().attribute(name).is_absent();
  if (only_an_item) return Value::undefined(fmt::format("'{} object' has no attribute '{}'", type_name(self), name));
  return get_attribute(self, name);
}

Value pprint(const Value& self, const Args& args) {
  args.expect_none("pprint");
  return pretty_print(self);
}

Value unchanged(const Value& self, const Args& args) {
  args.expect_none("a conversion filter");
  return self;
}

Value is_list(const Value& self, const Args& args) {
  args.expect_none("is_list");
  return self.is_list();
}

}  // namespace

Builtins value_filters() {
  static constexpr std::array kTable{
      builtin<with_default>("default"), builtin<with_default>("d"),      builtin<attr>("attr"),
      builtin<pprint>("pprint"),        builtin<unchanged>("as_text"),   builtin<unchanged>("as_bool"),
      builtin<unchanged>("as_number"),  builtin<unchanged>("as_native"), builtin<is_list>("is_list"),
  };
  return kTable;
}

}  // namespace flowstone::jinja
