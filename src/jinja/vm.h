#pragma once

#include <memory>
#include <string>

#include "base/source.h"
#include "jinja/object.h"
#include "jinja/template.h"

namespace flowstone::jinja {

/// The names that a host gives to templates. Jinja's own (`range`, `dict`, `namespace` and so on) come after them.
class Globals {
 public:
  virtual ~Globals() = default;
  /// Absent if there is no such name. `name` is interned, so its address identifies it.
  virtual Value lookup(const Value& name) = 0;
};

struct VmOptions {
  /// An attribute, an item or a call of an undefined value is undefined, instead of an error.
  bool lenient_undefined = false;
};

/// Runs templates and macros on one thread. Cheap to make: one per render. It may be entered again from a host
/// function.
class Vm {
 public:
  explicit Vm(Globals& globals, VmOptions options = {});
  Vm(const Vm&) = delete;
  Vm& operator=(const Vm&) = delete;
  ~Vm();

  std::string render(const Template& code);
  /// As render, but a template that is one `{{ expression }}` whose last filter is `as_native`, `as_bool` or
  /// `as_number` gives the value that its text spells as a Python literal. In any other place these filters and
  /// `as_text` change nothing.
  Value render_native(const Template& code);
  Value call(const Value& callable, const Args& args);
  Value call(const Value& callable, std::initializer_list<Value> positional) {
    return call(callable, Args{{positional.begin(), positional.size()}, {}});
  }

  Globals& globals() const { return globals_; }
  /// Where the running template is: for a host function, the place that called it. Unknown if nothing runs.
  Place current_place() const;
  /// The names of the macros being run, outermost first.
  std::vector<std::string> macro_stack() const;

 private:
  struct State;

  Globals& globals_;
  VmOptions options_;
  std::unique_ptr<State> state_;
};

}  // namespace flowstone::jinja
