#pragma once

#include <cstdint>
#include <vector>

#include "jinja/compiler/syntax.h"
#include "jinja/program.h"

namespace flowstone::jinja {

/// What a name means in a scope.
struct Binding {
  static constexpr std::uint32_t kNone = ~0U;

  std::uint32_t name;          ///< The index of the constant that holds the name.
  std::uint32_t slot = kNone;  ///< None for a global that the scope only reads.
  std::uint16_t level = 0;     ///< The nesting level of the routine that has the slot.
  bool is_parameter = false;   ///< Whether the statement that opens the scope gives the variable its value.
  /// Whether the variable is undefined until it is assigned, rather than starting as the global of its name.
  bool hides_global = false;
  std::uint32_t outer = kNone;     ///< The binding whose value this one starts with.
  std::uint32_t shadowed = kNone;  ///< The binding to restore when the scope ends.
};

/// Jinja's scoping rules. A name that a scope assigns anywhere, even in one branch of an `if`, is one variable
/// throughout that scope and those within it. It starts as a copy of the variable of that name further out. If there
/// is none it starts as the global; or as undefined, if the scope's first use of it is an unconditional assignment.
class Scopes {
 public:
  struct Mark {
    std::uint32_t start;
    std::uint32_t hidden_end;
  };

  explicit Scopes(const Program& program) : program_(program) {}

  /// Makes the slots that are declared from now on belong to this routine.
  void set_routine(Routine* routine, std::uint16_t level);
  /// Opens a scope. An isolated scope sees only the outermost one. Pass the result to close().
  Mark open(bool isolated = false);
  void close(Mark mark);

  std::uint32_t add_slot(Value name = {});
  std::uint32_t declare(std::uint32_t name);
  /// Declares each name in a target.
  void declare_targets(const Node& target);
  /// Binds the names that the code uses outside of its inner scopes. It must see all of a scope before any is compiled.
  void scan(const Node& node, bool conditional = false);

  /// The binding of a variable; null if the name is a global.
  const Binding* find_variable(std::uint32_t name) const;
  std::span<const Binding> innermost() const { return std::span(bindings_).subspan(start_); }
  const Binding& operator[](std::uint32_t position) const { return bindings_[position]; }

 private:
  std::uint32_t visible(std::uint32_t name) const;
  Binding& bind(std::uint32_t name);
  void assign(std::uint32_t name, bool conditional);

  const Program& program_;
  Routine* routine_ = nullptr;
  std::uint16_t level_ = 0;
  std::vector<Binding> bindings_;
  std::vector<std::uint32_t> latest_;  ///< By name, the position of its innermost binding.
  std::uint32_t start_ = 0;            ///< The position of the innermost scope's first binding.
  int open_scopes_ = 0;
  std::uint32_t hidden_start_ = 0;  ///< The end of the outermost scope's bindings.
  std::uint32_t hidden_end_ = 0;
};

}  // namespace flowstone::jinja
