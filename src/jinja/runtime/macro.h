#pragma once

#include <memory>

#include "jinja/program.h"
#include "jinja/template.h"

namespace flowstone::jinja {

/// The slots of one call of a routine that has closures.
struct Environment {
  const Routine& routine;
  std::shared_ptr<Environment> outer;
  Values slots;
  /// Set when the Vm that made it ends and empties the slots, which is what breaks cycles through closures.
  bool expired = false;
};

/// A routine as a value, with the variables around its definition.
class Macro final : public Object {
 public:
  Macro(Template program, const Routine& routine, std::shared_ptr<Environment> outer, Value id = {})
      : program(std::move(program)), routine(routine), outer(std::move(outer)), id(std::move(id)) {}

  std::string_view type_name() const override { return "Macro"; }
  std::string repr() const override;
  Value attribute(std::string_view name) const override;
  bool callable() const override { return true; }
  Value call(Vm& vm, const Args& args) override;

  /// Fills the first slots, which are absent, from the arguments. One that is not given stays absent.
  void bind(const Args& args, Value* slots) const;
  /// The macro's name, for messages.
  std::string_view name() const { return routine.name.is_string() ? routine.name.as_string() : "caller"; }

  const Template program;
  const Routine& routine;
  const std::shared_ptr<Environment> outer;
  const Value id;  ///< The id that the host gave to compile_macro(); None for a macro that a template defines.

 private:
  std::span<const Value> parameters() const { return std::span(routine.slot_names).first(routine.parameter_count); }
  [[noreturn]] void refuse_keyword(const Value& keyword) const;
};

}  // namespace flowstone::jinja
