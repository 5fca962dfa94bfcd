#include "context/namespaces.h"

#include <array>

#include "base/error.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

class Namespace : public jinja::Object {
 public:
  explicit Namespace(Context& context) : handle_(context.handle()) {}

  Value item(const Value& key) const override { return key.is_string() ? attribute(key.as_string()) : Value::absent(); }
  std::optional<bool> contains(const Value& key) const override { return !item(key).is_absent(); }
  bool is_mapping() const override { return true; }
  jinja::Method method(std::string_view name) const override;

  Context& context() const {
    if (*handle_ == nullptr)
      throw compilation_error("A `{}` was used after the render that it belongs to had ended.", type_name());
    return **handle_;
  }

 private:
  std::shared_ptr<Context*> handle_;
};

class PackageNamespace final : public Namespace {
 public:
  PackageNamespace(Context& context, std::string_view package) : Namespace(context), package_(package) {}

  std::string_view type_name() const override { return "package"; }
  std::string repr() const override { return fmt::format("<package {}>", package_); }
  Value iterate() const override { return Value::list_of(context().runtime().macros.names(package_)); }

  Value attribute(std::string_view name) const override {
    const Macro* macro = context().runtime().macros.in_package(package_, name);
    if (macro == nullptr && package_ == kBuiltinPackage) macro = stand_in(context().runtime(), name);
    return macro != nullptr ? macro->callable() : Value::absent();
  }

 private:
  std::string package_;
};

class GlobalNamespace final : public Namespace {
 public:
  GlobalNamespace(Context& context, bool builtins) : Namespace(context), builtins_(builtins) {}

  std::string_view type_name() const override { return builtins_ ? "builtins" : "context"; }
  Value attribute(std::string_view name) const override {
    return builtins_ ? context().builtin(name) : context().lookup(name);
  }

  /// Built-in names are made on demand and have no list, so these are the packages and the macros in reach.
  Value iterate() const override {
    const Runtime& runtime = context().runtime();
    const Value names = Value::dict({{kBuiltinPackage, {}}});
    for (const Package& package : runtime.manifest.packages) names.as_dict().set(package.name, {});
    for (const std::string_view package :
         {std::string_view(context().package()), std::string_view(runtime.manifest.root().name), kBuiltinPackage}) {
      for (const std::string& name : runtime.macros.names(package)) names.as_dict().set(name, {});
    }
    return Value::list(builtins_ ? jinja::Values{} : jinja::to_values(names));
  }

 private:
  bool builtins_;
};

class MacroStack final : public Namespace {
 public:
  using Namespace::Namespace;

  std::string_view type_name() const override { return "MacroStack"; }
  bool is_mapping() const override { return false; }
  jinja::Method method(std::string_view /*name*/) const override { return nullptr; }
  Value attribute(std::string_view name) const override {
    Strings ids;
    for (const std::string& macro : context().vm().macro_stack()) {
      if (const Macro* found = owner(macro)) ids.push_back(found->unique_id());
    }
    if (name == "depth") return ids.size();
    return name == "call_stack" ? Value::list_of(ids) : Value::absent();
  }

 private:
  /// The VM knows a macro by its bare name, so that is looked up again.
  const Macro* owner(std::string_view name) const {
    const Runtime& runtime = context().runtime();
    const Macro* found = runtime.macros.find(name, context().package());
    for (const Package& package : runtime.manifest.packages) {
      if (found == nullptr) found = runtime.macros.in_package(package.name, name);
    }
    return found;
  }
};

Value get(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [key, fallback] = args.bind("get", {"key", "default"}, 1);
  Value found = self.as_object().item(key);
  if (!found.is_absent()) return found;
  return fallback.is_absent() ? Value() : fallback;
}

Value update(Vm& /*vm*/, const Value& self, const Args& args) {
  Context& context = self.as<Namespace>()->context();
  for (const Value& given : args.positional) {
    const Value entries = jinja::to_dict(given);
    for (const auto& entry : entries.as_dict()) context.assign(entry.key, entry.value);
  }
  for (const jinja::Keyword& keyword : args.keywords) context.assign(keyword.name, keyword.value);
  return {};
}

/// `keys`, `values` and `items`, as of a dict with the same entries.
template <char Initial>
Value view(Vm& vm, const Value& self, const Args& args) {
  if (Initial == 'k') return self.as_object().iterate();
  return vm.call(jinja::get_attribute(jinja::to_dict(self), Initial == 'v' ? "values" : "items"), args);
}

constexpr std::array<jinja::NamedMethod, 5> kMethods = {
    {{"get", get}, {"update", update}, {"keys", view<'k'>}, {"values", view<'v'>}, {"items", view<'i'>}}};

jinja::Method Namespace::method(std::string_view name) const { return jinja::find_method(kMethods, name); }

}  // namespace

Value package_namespace(Context& context, std::string_view package) {
  return Value::make<PackageNamespace>(context, package);
}
Value context_namespace(Context& context) { return Value::make<GlobalNamespace>(context, false); }
Value builtins_namespace(Context& context) { return Value::make<GlobalNamespace>(context, true); }
Value macro_stack_value(Context& context) { return Value::make<MacroStack>(context); }

const Macro* stand_in(const Runtime& runtime, std::string_view name) {
  const std::size_t end = name.find("__");
  if (end == std::string_view::npos) return nullptr;
  const std::string_view prefix = name.substr(0, end);
  const std::string_view engine = runtime.target.type;
  if (prefix != engine && prefix != "default") return nullptr;
  return runtime.macros.in_package(kBuiltinPackage,
                                   fmt::format("{}{}", prefix == engine ? "default" : engine, name.substr(end)));
}

}  // namespace flowstone
