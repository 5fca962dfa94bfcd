#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/lines.h"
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
    std::size_t size = 0;  ///< The size of the last piece's text.
    Native native = Native::kText;
    Value value;
  };

  /// One running routine. Its constructor takes cells for it and links it into the machine, and its destructor undoes
  /// that.
  struct Frame {
    Frame(Machine& machine, const Template& program, const Routine& routine, const Macro* macro);
    Frame(const Frame&) = delete;
    Frame& operator=(const Frame&) = delete;
    ~Frame();

    std::size_t offset() const;
    Place place() const;
    Environment& outer(std::size_t levels) const;

    std::optional<Budget> budget;  ///< Only the outermost frame has a budget.
    Leniency leniency;
    Machine& machine;
    const Template& program;
    const Routine& routine;
    const Macro* macro;  ///< Null if the frame runs a template and not a macro.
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

  // Defined in machine.cc.
  std::span<Value> take_cells(std::size_t count);
  /// Runs the frame, and returns the value of its `return`; absent if the routine ended without one.
  Value run(Frame& frame);
  Value take_output(std::size_t start, bool as_markup);

  // Defined in execute.cc.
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
  /// All frames write here. A frame that ends takes the text that was written since it started.
  std::string output_;
  /// Cells never move, since arguments are views of them. Those not in use hold nothing that needs freeing.
  std::vector<Values> chunks_;
  std::size_t chunks_used_ = 0;
  std::span<Value> free_;
  /// The environments that closures kept alive after their calls ended.
  std::vector<std::weak_ptr<Environment>> survivors_;
  mutable std::map<const Source*, Lines> lines_;  ///< For current_place(), which each `ref()` calls.
};

}  // namespace flowstone::jinja
