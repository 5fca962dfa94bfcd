#pragma once

#include <string>
#include <string_view>

#include "jinja/vm.h"
#include "manifest/events.h"
#include "manifest/invocation.h"

namespace flowstone {

using jinja::Value;

/// The template names that need no project: `var`, `env_var`, `log`, `modules`, `flags`, `fromjson` and others. They
/// are enough for YAML files, once `target` or `doc` has been set() where it applies. One thread uses it at a time.
class BaseContext : public jinja::Globals {
 public:
  struct Options {
    Value vars;  ///< The dict that `var()` reads.
    /// Whether `env_var` may read `DBT_ENV_SECRET_*`: true only for profiles.yml and packages.yml.
    bool secrets = false;
    /// Whether a `var()` with no value and no default is None, as while models are parsed, or an error.
    bool missing_var_is_none = false;
    jinja::VmOptions vm;
  };

  BaseContext(const Invocation& invocation, Events& events, Options options);

  /// Adds a name, or replaces a built-in one. In a Context, a macro of the same name still comes first.
  void set(std::string_view name, Value value);
  Value lookup(const Value& name) override;
  jinja::Vm& vm() { return vm_; }

  const Invocation& invocation() const { return invocation_; }
  Events& events() const { return events_; }
  const Options& options() const { return options_; }
  /// The context that runs this VM. Functions find their context this way and hold no pointer to it, because a template
  /// can keep a function for longer than the context lives.
  static BaseContext& of(jinja::Vm& vm) { return static_cast<BaseContext&>(vm.globals()); }
  /// The node being rendered, or null.
  virtual const Node* node() const { return nullptr; }
  /// What `builtins.name` gives: the name's value if no macro hid it. Absent if there is none.
  Value builtin(const Value& name);
  /// Turns a var's stored value into what `var()` returns. Context overrides it to render the Jinja in the value.
  virtual Value finish_var(const Value& value);

 protected:
  /// Makes the value of a built-in name. It is called at most once for each name.
  virtual Value make_builtin(std::string_view name);

 private:
  const Invocation& invocation_;
  Events& events_;
  Options options_;
  jinja::Dict builtins_;
  jinja::Vm vm_;
};

}  // namespace flowstone
