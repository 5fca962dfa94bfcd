#pragma once

#include <initializer_list>
#include <memory_resource>
#include <optional>

#include "jinja/compiler/lexer.h"
#include "jinja/compiler/syntax.h"
#include "jinja/limits.h"
#include "jinja/program.h"

namespace flowstone::jinja {

/// Builds the syntax tree, which lives as long as the parser, and puts names, literals and text into the program.
/// A name has one constant however often it occurs, so the constant's index identifies it.
class Parser {
 public:
  Parser(Program& program, std::size_t begin, std::size_t end);

  const Node& parse_template();
  /// Parses a block with any tag as a kMacro.
  const Node& parse_definition();
  std::uint32_t name_index(std::string_view name);

 private:
  /// How tightly operators bind, loosest first.
  enum class Level : std::uint8_t { kOr, kAnd, kNot, kCompare, kSum, kConcat, kProduct, kPower, kUnary, kNone };
  struct Infix {
    Level level;
    Syntax kind;
    std::uint8_t mode;
  };
  /// The Special names that occurred in the body being parsed, and those whose first occurrence was a read.
  struct SpecialUse {
    std::uint8_t seen = 0;
    std::uint8_t read = 0;
  };
  using Words = std::initializer_list<std::string_view>;

  /// The parser holds one of these while it recurses, to bound the depth.
  class Nesting {
   public:
    explicit Nesting(Parser& parser) : parser_(parser) { parser.check_depth(++parser.depth_, parser.token_.offset); }
    ~Nesting() { --parser_.depth_; }

   private:
    Parser& parser_;
  };

  // Defined in parser.cc.
  Token advance();
  const Token& peek();
  bool skip(std::string_view spelling) {
    if (!token_.is(spelling)) return false;
    advance();
    return true;
  }
  void expect(std::string_view spelling);
  Token expect(TokenKind kind, std::string_view description);
  [[noreturn]] void unexpected(std::string_view expected) const;
  void check_depth(int depth, std::size_t offset) const {
    if (depth > kMaxSourceDepth) refuse_depth(offset);
  }
  [[noreturn]] void refuse_depth(std::size_t offset) const;
  Node* make(Syntax kind, std::uint32_t offset, std::initializer_list<Node*> children = {});
  Node* named(Syntax kind, const Token& name, std::initializer_list<Node*> children = {});
  Node* constant(std::uint32_t offset, Value value);
  Node* variable(Syntax kind, const Token& name);
  void add(Node* parent, Node* child) const;

  // Defined in parse_expression.cc.
  Node* expressions(bool allows_choice = true);
  Node* expression();
  Infix infix();
  Node* operators(Level loosest);
  Node* chain(Node* first, Infix found);
  Node* unary();
  Node* primary();
  Node* literal();
  Node* collection(Syntax kind, std::string_view closing);
  bool has_item(const Node* parent, std::uint32_t fixed_children, std::string_view closing);
  Node* postfixes(Node* value);
  Node* subscript(Node* value);
  Node* filters_and_tests(Node* value);
  Node* filter(Node* value);
  Node* test(Node* value);
  Node* applied(Syntax kind, Node* value);
  Node* arguments(Node* call);

  // Defined in parse_statement.cc.
  Node* statements(const Token* opening, Words closers);
  Node* body(const Token& opening, Words closers);
  Node* closed_body(const Token& opening);
  Node* text();
  Node* statement(const Token& tag);
  Node* targets(bool allows_fields);
  Node* target(bool allows_fields);
  Node* set_statement(const Token& tag);
  Node* if_statement(const Token& tag);
  Node* for_statement(const Token& tag);
  Node* with_statement(const Token& tag);
  Node* print_statement(const Token& tag);
  Node* block_statement(const Token& tag);
  Node* call_statement(const Token& tag);
  Node* definition(const Token& tag, bool needs_signature);
  Node* captured_filters(bool starts_bare);
  Node* signature();
  void skip_annotation();
  void add_routine_body(Node* routine, const Token& tag);
  Node* refusal(const Token& tag, const std::string& cause, std::string_view next_step);
  void skip_rest_of_tag();

  Program& program_;
  Lexer lexer_;
  Token token_;
  std::optional<Token> peeked_;
  std::pmr::monotonic_buffer_resource arena_;
  Dict names_;
  Dict blocks_;
  SpecialUse special_;
  int depth_ = 0;
  int open_loops_ = 0;
};

}  // namespace flowstone::jinja
