#include "context/project_object.h"

#include <array>

#include "context/record.h"
#include "jinja/ops.h"
#include "jinja/vm.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

Value copy_of_dict(const Value& value) { return value.is_dict() ? jinja::deep_copy(value) : Value::dict(); }

constexpr std::array<jinja::NamedMethod, 1> kVarsMethods = {{
    {"to_dict", [](Vm&, const Value& self, const Args&) { return record_attributes(self)["vars"]; }},
}};

/// A package's dbt_project.yml, with `_` for `-` in its keys.
Value package_fields(const Package& package) {
  Value fields = Value::dict({{"version", {}}, {"target_path", "target"}, {"log_path", "logs"}});
  for (const std::string_view kind : {"model", "seed", "test", "macro", "snapshot"})
    fields.as_dict().set(fmt::format("{}_paths", kind), Value::list({fmt::format("{}s", kind)}));
  const Value settings = copy_of_dict(package.settings);
  for (const auto& entry : settings.as_dict())
    fields.as_dict().set(replace_all(jinja::to_string(entry.key), "-", "_"), entry.value);
  fields.as_dict().set("project_name", package.name);
  fields.as_dict().set("project_root", package.root);
  fields.as_dict().set(
      "vars", make_record("VarProvider", Value::dict({{"vars", copy_of_dict(settings["vars"])}}), kVarsMethods));
  return fields;
}

class ProjectFunction final : public jinja::Object {
 public:
  ProjectFunction(Value function, const Runtime& runtime) : function_(std::move(function)), runtime_(runtime) {}

  std::string_view type_name() const override { return "function"; }
  std::string repr() const override { return jinja::repr(function_); }
  bool callable() const override { return true; }
  Value call(Vm& vm, const Args& args) override { return function_.as_object().call(vm, args); }
  Value attribute(std::string_view name) const override {
    return name == "config" ? project_value(runtime_) : Value::absent();
  }

 private:
  Value function_;
  const Runtime& runtime_;
};

class BehaviorFlag final : public jinja::Object {
 public:
  explicit BehaviorFlag(bool set) : set_(set) {}

  std::string_view type_name() const override { return "BehaviorFlag"; }
  std::string repr() const override { return jinja::repr(set_); }
  bool truthy() const override { return set_; }
  Value attribute(std::string_view name) const override {
    return name == "no_warn" || name == "setting" ? Value(set_) : Value::absent();
  }

 private:
  bool set_;
};

class Behavior final : public jinja::Object {
 public:
  explicit Behavior(Value flags) : flags_(std::move(flags)) {}

  std::string_view type_name() const override { return "Behavior"; }
  Value attribute(std::string_view name) const override { return Value::make<BehaviorFlag>(flags_[name].truthy()); }

 private:
  Value flags_;
};

}  // namespace

Value project_value(const Runtime& runtime) {
  const Value dependencies = Value::dict();
  for (const Package& package : runtime.manifest.packages)
    dependencies.as_dict().set(package.name, make_record("Project", package_fields(package)));
  const PartPolicy quoting = runtime.make_relation("", "", "").quote;
  const Value fields = package_fields(runtime.manifest.root());
  const Value of_run = Value::dict({
      {"dependencies", dependencies},
      {"profile_name", runtime.target.profile_name},
      {"target_name", runtime.target.name},
      {"threads", runtime.target.threads},
      {"credentials", make_record("Credentials", target_value(runtime.target, runtime.engine))},
      {"quoting",
       Value::dict({{"database", quoting.database}, {"schema", quoting.schema}, {"identifier", quoting.identifier}})},
      {"target_path", runtime.target_path},
      {"cli_vars", copy_of_dict(runtime.invocation.vars)},
      {"args", make_record("Namespace", copy_of_dict(runtime.invocation.args))},
  });
  fields.as_dict().update(of_run.as_dict());
  return make_record("RuntimeConfig", fields);
}

Value with_project(Value function, const Runtime& runtime) {
  return Value::make<ProjectFunction>(std::move(function), runtime);
}

Value behavior_value(const Runtime& runtime) {
  return Value::make<Behavior>(runtime.manifest.root().settings["flags"]);
}

}  // namespace flowstone
