#include "testing/unit_test/overrides.h"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "jinja/ops.h"

namespace flowstone::unit {
namespace {

using jinja::Args;
using jinja::Vm;

/// `var` or `env_var`, with some answers of the test's own.
class Lookup final : public jinja::Object {
 public:
  Lookup(Value original, std::string_view parameter, Value answers)
      : original_(std::move(original)), parameter_(parameter), answers_(std::move(answers)) {}

  std::string_view type_name() const override { return "function"; }
  bool callable() const override { return true; }
  jinja::Method method(std::string_view name) const override { return name == "has_var" ? has_var : nullptr; }

  Value call(Vm& vm, const Args& args) override {
    const Value& answer = find(args);
    return answer.is_absent() ? vm.call(original_, args) : Context::of(vm).finish_var(answer);
  }

 private:
  const Value& find(const Args& args) const {
    return answers_[jinja::to_string(args.positional.empty() ? args.keyword(parameter_) : args.positional[0])];
  }

  static Value has_var(Vm& vm, const Value& self, const Args& args) {
    const Lookup& lookup = *self.as<Lookup>();
    return lookup.find(args).is_absent() ? vm.call(jinja::get_attribute(lookup.original_, "has_var"), args) : true;
  }

  Value original_;
  std::string_view parameter_;
  Value answers_;
};

void override_lookup(Context& context, std::string_view name, std::string_view parameter, const Value& answers) {
  if (answers.truthy())
    context.set(name, Value::make<Lookup>(context.builtin(Value::interned(name)), parameter, answers));
}

Value constant_macro(std::string_view name, const Value& result) {
  return jinja::make_function(name, [result](Vm&, const Args&) { return jinja::deep_copy(result); });
}

/// Each is false if there is no such name.
bool override_in_package(Context& context, std::string_view package, std::string_view name, const Value& result) {
  if (context.runtime().macros.in_package(package, name) == nullptr) return false;
  const Value macros = jinja::to_dict(context.lookup(Value::interned(package)));
  macros.as_dict().set(name, constant_macro(name, result));
  context.assign(Value::interned(package), macros);
  if (package == kBuiltinPackage) context.assign(Value::interned(name), constant_macro(name, result));
  return true;
}

/// The name may also be no macro's, such as `this` or `invocation_id`.
bool override_global(Context& context, std::string_view name, const Value& result) {
  if (context.lookup(Value::interned(name)).is_absent()) return false;
  override_in_package(context, kBuiltinPackage, name, result);
  const bool is_macro = context.runtime().macros.find(name, context.package()) != nullptr;
  context.assign(Value::interned(name), is_macro ? constant_macro(name, result) : jinja::deep_copy(result));
  return true;
}

}  // namespace

void apply_overrides(Context& context, const Value& overrides) {
  override_lookup(context, "var", "var_name", overrides["vars"]);
  override_lookup(context, "env_var", "var", overrides["env_vars"]);
  if (!overrides["macros"].is_dict()) return;
  // A bare name comes last, and so wins over the same name under `dbt`.
  for (const bool bare : {false, true}) {
    for (const auto& entry : overrides["macros"].as_dict()) {
      const std::string name = jinja::to_string(entry.key);
      const Strings parts = split(name, '.');
      if (bare == (parts.size() == 2)) continue;
      if (bare ? override_global(context, parts.back(), entry.value)
               : override_in_package(context, parts[0], parts[1], entry.value)) {
        continue;
      }
      context.events().emit({"AdapterEventInfo", Level::kInfo,
                             fmt::format("The override of '{}' in {} has no effect: there is no macro of that name.",
                                         name, context.node()->describe()),
                             context.node()});
    }
  }
}

}  // namespace flowstone::unit
