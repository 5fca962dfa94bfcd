#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "jinja/runtime/macro.h"
#include "jinja/undefined.h"
#include "jinja/vm.h"

namespace flowstone::jinja {

/// What is behind a Vm: its frames, their stack and their output.
class Machine {
 public:
  Machine(Vm& vm, VmOptions options) : vm_(vm), options_(options) {}
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  std::string render(const Template& program);
  Value render_native(const Template& program);
  Value call(const Macro& macro, const Args& args);
  Value call(const Value& callable, const Args& args);
  Place current_place() const;
  std::vector<std::string> macro_stack() const;

 private:
  bool in_host_macro() const;

  /// What a template has written, for native rendering.
  struct Pieces {
    std::size_t count = 0;
    std::size_t size = 0;  ///< Of the last one's text.
    Native native = Native::kText;
    Value value;
  };

  /// One running routine. Making it takes its cells and links it in; destroying it undoes all that it did.
  struct Frame {
    Frame(Machine& machine, const Template& program, const Routine& routine, const Macro* macro);
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame();

    Place place() const;
    Environment& outer(std::size_t levels) const;

    std::optional<Budget> budget;  ///< Of the outermost frame.
    Leniency leniency;
    Machine& machine;
    const Template& program;
    const Routine& routine;
    const Macro* macro;  ///< Null for a template.
    Frame* caller;
    const Instruction* current;
    Value* slots = nullptr;
    std::span<Value> cells;  ///< The operand stack, after the slots unless an environment has those.
    Value* operands = nullptr;
    std::shared_ptr<Environment> environment;
    Pieces* pieces = nullptr;
    std::size_t output_start;
    std::span<Value> was_free;
    std::size_t was_chunks_used;
    bool was_autoescape;
  };

  /// Thrown by a `return` in a call block, to get past the macros that called the block.
  struct Unwinding {
    const Frame* target;
    Value value;
  };

  // machine.cc
  std::span<Value> take_cells(std::size_t count);
  /// Absent if the routine ended without a `return`.
  Value run(Frame& frame);
  Value take_output(std::size_t start, bool as_markup);

  // execute.cc
  Value execute(Frame& frame);
  Value global(const Value& name);
  Value load(const Frame& frame, Instruction instruction);
  Value concat(std::span<const Value> parts, bool may_escape);
  /// Takes the operands from the stack, and returns the new top.
  Value* call_operands(const Frame& frame, Instruction instruction, Value* top);
  Value dispatch(const Frame& frame, Instruction instruction, const Value& subject, const Args& args);
  Value start_loop(const Frame& frame, bool recursive, const Value& iterable, Value filter);
  void write(const Frame& frame, Native native, const Value& value);
  [[noreturn]] void unwind(const Frame& frame, std::size_t levels, Value value) const;

  Vm& vm_;
  VmOptions options_;
  Frame* frame_ = nullptr;
  std::size_t depth_ = 0;
  bool autoescape_ = false;
  /// Shared by all frames: each takes the text after its start when it ends.
  std::string output_;
  /// Cells never move, since arguments are views of them. Those not in use hold nothing that needs freeing.
  std::vector<Values> chunks_;
  std::size_t chunks_used_ = 0;
  std::span<Value> free_;
  /// Those that closures kept alive past their calls.
  std::vector<std::weak_ptr<Environment>> survivors_;
};

}  // namespace flowstone::jinja
