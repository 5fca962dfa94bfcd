#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "jinja/compiler/parser.h"
#include "jinja/compiler/scopes.h"

namespace flowstone::jinja {

/// Turns a syntax tree into the routines of a program.
class Generator {
 public:
  Generator(Program& program, Parser& parser) : program_(program), parser_(parser), scopes_(program) {}

  void generate_template(const Node& body);
  void generate_macro(const Node& macro, std::string_view name);

 private:
  struct OpenLoop {
    std::uint32_t next;       ///< Where `continue` goes.
    std::size_t open_blocks;  ///< How many blocks were open outside the loop.
    std::vector<std::uint32_t> breaks;
  };
  /// The routine being generated.
  struct Draft {
    Routine routine;
    Draft* outer = nullptr;
    std::uint16_t level = 0;
    int stack_depth = 0;
    OpenLoop* loop = nullptr;
    /// For each block that keeps a value on the stack, the operation that ends it, which `break` must not skip.
    std::vector<Op> open_blocks;
  };
  struct Operands {
    std::uint32_t index = 0;
    std::uint8_t mode = 0;
    std::uint16_t count = 0;
  };
  class Scope;

  // Defined in generator.cc.
  /// `effect` is the change in the depth of the stack when control goes on to the next instruction.
  std::uint32_t emit(Op op, const Node& at, int effect, Operands operands);
  std::uint32_t emit(Op op, const Node& at, int effect) { return emit(op, at, effect, {}); }
  void emit_constant(const Node& at, Value value);
  void emit_failure(const Node& at, const Error& error);
  /// Makes a jump go to the next instruction.
  void land(std::uint32_t jump);
  Error error(const Node& at, std::string cause) const;
  void begin_routine(Draft& draft, Role role);
  void end_routine(const Node& at);
  void emit_closure(const Node& at);
  void load(const Node& at, const Binding& binding, Unset unset);
  void initialize_variables(const Node& at);
  void scoped_body(const Node& body, bool isolated = false);
  void macro_routine(const Node& signature, Role role, Value name);
  void declare_parameters(const Node& signature);

  // Defined in generate_expression.cc.
  void expression(const Node& node);
  void operation(Op op, const Node& node);
  void name(const Node& node);
  void collection(const Node& node);
  void comparison(const Node& node);
  void choice(const Node& node, void (Generator::*branch)(const Node&));
  void call(const Node& node, const Node* block = nullptr);
  void return_call(const Node& node);
  void apply(const Node& node);
  void emit_call(Op op, const Node& node, std::uint32_t index, const Node* block);
  void spread_arguments(const Node& node, const Node* block);
  void caller_argument(const Node& block);

  // Defined in generate_statement.cc.
  void statement(const Node& node);
  void output(const Node& value);
  void native_output(const Node& value);
  void store(const Node& target);
  void if_statement(const Node& node);
  void for_statement(const Node& node);
  void loop(const Node& node);
  void loop_filter(const Node& target, const Node& condition);
  void leave_iteration(const Node& node);
  void with_statement(const Node& node);
  void capture(const Node& filters, const Node& body);
  void autoescape(const Node& node);
  void enclosed(const Node& body, Op ending);
  /// Whether output here goes straight into the result of a template.
  bool writes_result() const;
  void write(const Node& at, Native native);

  Program& program_;
  Parser& parser_;
  Scopes scopes_;
  Draft* draft_ = nullptr;
  /// Whether the code is within an `if` of the current scope. There, Jinja refuses an unknown filter or test only when
  /// it is reached.
  bool conditional_ = false;
  bool in_autoescape_ = false;
};

/// Keeps a scope open while it lives.
class Generator::Scope {
 public:
  explicit Scope(Generator& generator, bool isolated = false)
      : generator_(generator),
        mark_(generator.scopes_.open(isolated)),
        was_conditional_(std::exchange(generator.conditional_, false)) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    generator_.scopes_.close(mark_);
    generator_.conditional_ = was_conditional_;
  }

 private:
  Generator& generator_;
  Scopes::Mark mark_;
  bool was_conditional_;
};

}  // namespace flowstone::jinja
