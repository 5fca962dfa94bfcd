#pragma once

#include <array>
#include <initializer_list>
#include <span>
#include <string_view>

#include "jinja/object.h"

// The tables of filters, tests and methods. Each is defined in the file of its name.
namespace flowstone::jinja {

/// A Method that needs no Vm. A generator can hold one, though it may outlive the Vm that made it.
using Pure = Value (*)(const Value& self, const Args& args);

struct Builtin {
  std::string_view name;
  Pure pure;  ///< It is null only for `list.sort`, which needs a Vm to call its key.
  Method method;
};

template <Pure F>
constexpr Builtin builtin(std::string_view name) {
  return {name, F, [](Vm& /*vm*/, const Value& self, const Args& args) { return F(self, args); }};
}

using Builtins = std::span<const Builtin>;

/// Finds a name in some tables without hashing more than three of its characters.
class BuiltinIndex {
 public:
  BuiltinIndex(std::initializer_list<Builtins> tables);

  /// The builtin of this name; null if there is none.
  const Builtin* find(std::string_view name) const;
  Method method(std::string_view name) const {
    const Builtin* found = find(name);
    return found != nullptr ? found->method : nullptr;
  }
  /// "Did you mean ...?", or "".
  std::string suggest(std::string_view name) const;

 private:
  static constexpr std::size_t kSlots = 256;
  std::size_t slot_of(std::string_view name) const;

  std::array<const Builtin*, kSlots> slots_{};
};

const BuiltinIndex& all_filters();
const BuiltinIndex& all_tests();
const BuiltinIndex& all_string_methods();

Builtins text_filters();
Builtins html_filters();
Builtins number_filters();
Builtins sequence_filters();
Builtins generator_filters();
Builtins value_filters();
Builtins tests();

Builtins string_methods();
Builtins search_methods();
Builtins case_methods();
Builtins list_methods();
Builtins tuple_methods();
Builtins dict_methods();
Builtins int_methods();
Builtins float_methods();

}  // namespace flowstone::jinja
