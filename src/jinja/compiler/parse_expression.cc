#include "jinja/compiler/parser.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

template <typename Enum>
constexpr std::uint8_t mode_of(Enum value) {
  return static_cast<std::uint8_t>(value);
}

bool ends_tuple(const Token& token) {
  return token.kind == TokenKind::kOutputEnd || token.kind == TokenKind::kTagEnd || token.is(")");
}

bool starts_test_argument(const Token& token) {
  if (token.kind == TokenKind::kName) return !token.is("else") && !token.is("or") && !token.is("and");
  return token.kind == TokenKind::kString || token.kind == TokenKind::kInteger || token.kind == TokenKind::kFloat ||
         token.is("[") || token.is("{");
}

}  // namespace

/// One expression, or a tuple of them with no parentheses.
Node* Parser::expressions(bool allows_choice) {
  const auto item = [&] { return allows_choice ? expression() : operators(Level::kOr); };
  Node* first = item();
  if (!token_.is(",")) return first;
  Node* tuple = make(Syntax::kTuple, first->offset, {first});
  while (skip(",") && !ends_tuple(token_)) add(tuple, item());
  return tuple;
}

Node* Parser::expression() {
  Node* value = operators(Level::kOr);
  while (token_.is("if")) {
    const Nesting nesting(*this);
    const std::uint32_t offset = advance().offset;
    Node* condition = operators(Level::kOr);
    Node* otherwise =
        skip("else") ? expression() : constant(offset, Value::undefined("an inline 'if' was false and has no 'else'"));
    value = make(Syntax::kChoice, offset, {condition, value, otherwise});
  }
  return value;
}

Parser::Infix Parser::infix() {
  const auto arithmetic = [](Level level, BinaryOp op) { return Infix{level, Syntax::kBinary, mode_of(op)}; };
  const auto comparison = [](Comparison op) { return Infix{Level::kCompare, Syntax::kCompare, mode_of(op)}; };
  constexpr Infix kNothing{Level::kNone, Syntax::kConstant, 0};
  if (token_.kind == TokenKind::kName) {
    if (token_.is("or")) return {Level::kOr, Syntax::kOr, 0};
    if (token_.is("and")) return {Level::kAnd, Syntax::kAnd, 0};
    if (token_.is("in")) return comparison(Comparison::kIn);
    return token_.is("not") && peek().is("in") ? comparison(Comparison::kNotIn) : kNothing;
  }
  if (token_.kind != TokenKind::kSymbol) return kNothing;
  const bool is_long = token_.text.size() == 2;
  switch (token_.text[0]) {
    case '=':
      return is_long ? comparison(Comparison::kEqual) : kNothing;
    case '!':
      return is_long ? comparison(Comparison::kNotEqual) : kNothing;
    case '<':
      return comparison(is_long ? Comparison::kLessEqual : Comparison::kLess);
    case '>':
      return comparison(is_long ? Comparison::kGreaterEqual : Comparison::kGreater);
    case '+':
      return arithmetic(Level::kSum, BinaryOp::kAdd);
    case '-':
      return arithmetic(Level::kSum, BinaryOp::kSubtract);
    case '~':
      return {Level::kConcat, Syntax::kConcat, 0};
    case '*':
      return is_long ? arithmetic(Level::kPower, BinaryOp::kPower) : arithmetic(Level::kProduct, BinaryOp::kMultiply);
    case '/':
      return arithmetic(Level::kProduct, is_long ? BinaryOp::kFloorDivide : BinaryOp::kDivide);
    case '%':
      return arithmetic(Level::kProduct, BinaryOp::kModulo);
    default:
      return kNothing;
  }
}

/// All of Jinja's operators group to the left, even `**`.
Node* Parser::operators(Level loosest) {
  const Nesting nesting(*this);
  Node* left = nullptr;
  if (loosest <= Level::kNot && token_.is("not")) {
    const std::uint32_t offset = advance().offset;
    left = make(Syntax::kNot, offset, {operators(Level::kNot)});
  } else {
    left = filters_and_tests(unary());
  }
  for (Infix found = infix(); found.level != Level::kNone && found.level >= loosest; found = infix()) {
    left = chain(left, found);
  }
  return left;
}

/// One operation; or, since `a < b < c` and `a ~ b ~ c` are each one node, a run of those.
Node* Parser::chain(Node* first, Infix found) {
  Node* node = make(found.kind, token_.offset, {first});
  node->mode = found.mode;
  const auto tighter = static_cast<Level>(mode_of(found.level) + 1);
  do {
    const Token symbol = advance();
    if (symbol.is("not")) advance();
    Node* right = operators(tighter);
    if (found.kind == Syntax::kCompare) {
      right = make(Syntax::kOperand, symbol.offset, {right});
      right->mode = found.mode;
    }
    add(node, right);
    found = infix();
  } while (found.kind == node->kind && (found.kind == Syntax::kCompare || found.kind == Syntax::kConcat));
  return node;
}

Node* Parser::unary() {
  if (!token_.is("-") && !token_.is("+")) return postfixes(primary());
  const Nesting nesting(*this);
  const Token sign = advance();
  Node* node = make(Syntax::kUnary, sign.offset, {unary()});
  node->mode = mode_of(sign.is("-") ? UnaryOp::kNegate : UnaryOp::kPlus);
  return node;
}

Node* Parser::primary() {
  if (token_.kind == TokenKind::kName) {
    const Token name = advance();
    if (name.is("true") || name.is("True")) return constant(name.offset, true);
    if (name.is("false") || name.is("False")) return constant(name.offset, false);
    if (name.is("none") || name.is("None")) return constant(name.offset, {});
    return variable(Syntax::kName, name);
  }
  if (token_.is("[")) return collection(Syntax::kList, "]");
  if (token_.is("{")) return collection(Syntax::kDict, "}");
  if (!token_.is("(")) return literal();
  const std::uint32_t offset = advance().offset;
  Node* inner = token_.is(")") ? make(Syntax::kTuple, offset) : expressions();
  expect(")");
  return inner;
}

Node* Parser::literal() {
  const std::uint32_t offset = token_.offset;
  try {
    if (token_.kind == TokenKind::kInteger || token_.kind == TokenKind::kFloat) {
      return constant(offset, number_literal(advance()));
    }
    if (token_.kind != TokenKind::kString) unexpected("an expression");
    std::string text;
    while (token_.kind == TokenKind::kString) append_string_literal(text, advance().text);
    return constant(offset, text);
  } catch (Error& error) {
    throw std::move(error).at(program_.source->place_at(offset));
  }
}

/// Goes to the next item of a list with commas, or past its closing bracket.
bool Parser::has_item(const Node* parent, std::uint32_t fixed_children, std::string_view closing) {
  if (parent->size > fixed_children && !token_.is(closing) && !skip(","))
    unexpected(fmt::format("',' or '{}'", closing));
  return !skip(closing);
}

Node* Parser::collection(Syntax kind, std::string_view closing) {
  const Token opening = advance();
  if (kind == Syntax::kDict && token_.is("{") && token_.offset == opening.offset + 1) {
    throw lexer_.error(opening.offset, "Expected an expression, but found '{{'")
        .hint("This is already inside an expression, so leave out the braces.");
  }
  Node* node = make(kind, opening.offset);
  while (has_item(node, 0, closing)) {
    add(node, expression());
    if (kind != Syntax::kDict) continue;
    expect(":");
    add(node, expression());
  }
  return node;
}

Node* Parser::postfixes(Node* value) {
  while (token_.kind == TokenKind::kSymbol) {
    if (token_.is("(")) {
      value = arguments(make(Syntax::kCall, value->offset, {value}));
    } else if (token_.is("[")) {
      value = subscript(value);
    } else if (!skip(".")) {
      break;
    } else if (token_.kind == TokenKind::kInteger) {
      value = make(Syntax::kItem, token_.offset, {value, literal()});
    } else {
      value = named(Syntax::kMember, expect(TokenKind::kName, "a name or a number after '.'"), {value});
    }
  }
  return value;
}

Node* Parser::subscript(Node* value) {
  const std::uint32_t offset = advance().offset;
  const auto bound = [&] { return token_.is(":") || token_.is("]") ? constant(offset, {}) : expression(); };
  Node* key = token_.is("]") ? make(Syntax::kTuple, offset) : bound();
  Node* node = nullptr;
  if (skip(":")) {
    node = make(Syntax::kSlice, offset, {value, key, bound()});
    add(node, skip(":") ? bound() : constant(offset, {}));
  } else {
    if (token_.is(",")) key = make(Syntax::kTuple, offset, {key});
    while (skip(",")) add(key, expression());
    node = make(Syntax::kItem, offset, {value, key});
  }
  expect("]");
  return node;
}

Node* Parser::filters_and_tests(Node* value) {
  while (true) {
    if (skip("|")) {
      value = filter(value);
    } else if (skip("is")) {
      value = test(value);
    } else if (token_.is("(")) {
      value = arguments(make(Syntax::kCall, value->offset, {value}));
    } else {
      return value;
    }
  }
}

Node* Parser::applied(Syntax kind, Node* value) {
  const std::string_view description = kind == Syntax::kFilter ? "the name of a filter" : "the name of a test";
  Token name = expect(TokenKind::kName, description);
  std::string dotted;
  while (skip(".")) {
    dotted = fmt::format("{}.{}", name.text, expect(TokenKind::kName, description).text);
    name.text = dotted;
  }
  return named(kind, name, {value});
}

Node* Parser::filter(Node* value) {
  Node* node = applied(Syntax::kFilter, value);
  return token_.is("(") ? arguments(node) : node;
}

Node* Parser::test(Node* value) {
  const bool negated = skip("not");
  Node* node = applied(Syntax::kTest, value);
  if (token_.is("is")) throw lexer_.error(token_.offset, "Tests cannot be chained with 'is'");
  if (token_.is("(")) {
    arguments(node);
  } else if (starts_test_argument(token_)) {
    add(node, postfixes(primary()));
  }
  return negated ? make(Syntax::kNot, node->offset, {node}) : node;
}

Node* Parser::arguments(Node* call) {
  advance();
  bool has_keyword = false;
  bool has_star = false;
  while (has_item(call, 1, ")")) {
    const Token start = token_;
    bool misplaced = call->last->kind == Syntax::kStarStar;
    if (skip("*")) {
      misplaced |= std::exchange(has_star, true);
      add(call, make(Syntax::kStar, start.offset, {expression()}));
    } else if (skip("**")) {
      add(call, make(Syntax::kStarStar, start.offset, {expression()}));
    } else if (start.kind == TokenKind::kName && peek().is("=")) {
      advance();
      advance();
      has_keyword = true;
      add(call, named(Syntax::kKeyword, start, {expression()}));
    } else {
      misplaced |= has_keyword || has_star;
      add(call, expression());
    }
    if (misplaced) {
      throw lexer_.error(start.offset, "This argument is out of order")
          .hint("Positional arguments come first, then keywords and one *args, and last one **kwargs.");
    }
  }
  return call;
}

}  // namespace flowstone::jinja
