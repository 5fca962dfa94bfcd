#pragma once

#include "jinja/value.h"

// Undefined values, and the leniency that they get while dbt parses a project.
namespace flowstone::jinja {

/// An undefined value whose reason is "'name' is undefined".
Value undefined_name(std::string_view name);

/// While it lives, it decides whether undefined values on this thread are lenient: see absorbs(). The setting belongs
/// to the thread because filters have no Vm to ask.
class Leniency {
 public:
  explicit Leniency(bool lenient);
  Leniency(const Leniency&) = delete;
  Leniency& operator=(const Leniency&) = delete;
  ~Leniency();

  static bool is_on();

 private:
  bool was_on_;
};

/// Whether an attribute, an item or a call of the value is undefined, instead of an error.
inline bool absorbs(const Value& value) { return value.is_undefined() && Leniency::is_on(); }
/// The undefined value that an attribute of `undefined` gives, where absorbs() is true.
Value absorbed_attribute(const Value& undefined, std::string_view name);

}  // namespace flowstone::jinja
