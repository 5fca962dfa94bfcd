#pragma once

#include <memory>
#include <string>

#include "base/source.h"
#include "jinja/limits.h"
#include "jinja/object.h"
#include "jinja/template.h"

namespace flowstone::jinja {

class Machine;

/// The names that a host gives to templates. Jinja's own (`range`, `dict`, `namespace` and so on) come after them.
class Globals {
 public:
  virtual ~Globals() = default;
  /// The value of a name; absent if there is no such name. `name` is interned, so its address identifies it.
  virtual Value lookup(const Value& name) = 0;
  /// Is called for each call of a macro from compile_macro(), except for calls that are made within another such call.
  virtual void note_call(const Value& /*id*/) {}
};

struct VmOptions {
  /// An attribute, an item or a call of an undefined value is undefined, instead of an error. As in dbt, the
  /// exception is its attribute `name`, which is the missing name.
  bool lenient_undefined = false;
  std::uint64_t max_steps = kMaxSteps;
  std::size_t max_bytes = kMaxHeldBytes;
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
  /// Renders the template. If its whole output comes from one `{{ expression }}`, the result is that expression's
  /// value, which may be undefined. As in dbt, an expression of literals alone, or whose last filter is `as_text`,
  /// gives its text. After `as_native`, `as_bool` or `as_number` the text is read as a Python literal; the last two
  /// throw if it is not of their type. In any other place these filters change nothing.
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
  friend class Macro;

  Globals& globals_;
  std::unique_ptr<Machine> machine_;
};

}  // namespace flowstone::jinja
