#include "jinja/compiler/parser.h"

#include <algorithm>

namespace flowstone::jinja {
namespace {

constexpr std::size_t kFirstArenaBytes = 8192;
constexpr std::size_t kUsualConstants = 32;

std::string describe(const Token& token) {
  if (token.kind == TokenKind::kEnd) return "the end of the template";
  if (token.kind == TokenKind::kString) return "a string";
  return token.kind == TokenKind::kText ? "text" : fmt::format("'{}'", token.text);
}

std::uint8_t special_bit(std::string_view name) {
  return name == "caller" ? kCallerName : name == "kwargs" ? kKwargsName : name == "varargs" ? kVarargsName : 0;
}

}  // namespace

Parser::Parser(Program& program, std::size_t begin, std::size_t end)
    : program_(program), lexer_(*program.source, begin, end), token_(lexer_.next()), arena_(kFirstArenaBytes) {
  program.constants.reserve(kUsualConstants);
  names_.reserve(kUsualConstants);
}

const Node& Parser::parse_template() { return *statements(nullptr, {}); }

const Node& Parser::parse_definition() {
  if (token_.kind == TokenKind::kText) advance();
  expect(TokenKind::kTagBegin, "'{%'");
  const Node* macro = definition(expect(TokenKind::kName, "the name of a tag"), false);
  if (token_.kind != TokenKind::kTagEnd) unexpected("'%}'");
  return *macro;
}

std::uint32_t Parser::name_index(std::string_view name) {
  const Value key = Value::interned(name);
  if (const Value* known = names_.find_key(key)) return known->as_int();
  const std::size_t index = program_.constants.size();
  names_.set_key(program_.constants.emplace_back(key), index);
  return index;
}

Token Parser::advance() {
  const Token next = peeked_ ? *peeked_ : lexer_.next();
  peeked_.reset();
  return std::exchange(token_, next);
}

const Token& Parser::peek() {
  if (!peeked_) peeked_ = lexer_.next();
  return *peeked_;
}

void Parser::expect(std::string_view spelling) {
  if (!skip(spelling)) unexpected(fmt::format("'{}'", spelling));
}

Token Parser::expect(TokenKind kind, std::string_view description) {
  if (token_.kind != kind) unexpected(description);
  return advance();
}

void Parser::unexpected(std::string_view expected) const {
  throw lexer_.error(token_.offset, fmt::format("Expected {}, but found {}", expected, describe(token_)));
}

void Parser::refuse_depth(std::size_t offset) const {
  throw lexer_.error(offset, fmt::format("The template is nested deeper than the limit of {} levels", kMaxSourceDepth))
      .hint("Move a part of it into a variable or a macro.");
}

Node* Parser::make(Syntax kind, std::uint32_t offset, std::initializer_list<Node*> children) {
  Node* node = new (arena_.allocate(sizeof(Node), alignof(Node))) Node{.kind = kind, .offset = offset};
  for (Node* child : children) add(node, child);
  return node;
}

Node* Parser::named(Syntax kind, const Token& name, std::initializer_list<Node*> children) {
  Node* node = make(kind, name.offset, children);
  node->index = name_index(name.text);
  return node;
}

Node* Parser::constant(std::uint32_t offset, Value value) {
  Node* node = make(Syntax::kConstant, offset);
  node->index = program_.constants.size();
  program_.constants.push_back(std::move(value));
  return node;
}

Node* Parser::variable(Syntax kind, const Token& name) {
  const std::uint8_t bit = special_bit(name.text);
  if (kind == Syntax::kName) special_.read |= bit & ~special_.seen;
  special_.seen |= bit;
  return named(kind, name);
}

void Parser::add(Node* parent, Node* child) const {
  // A long chain such as `a + b + c` deepens the tree without making the parser recurse.
  check_depth(child->height + 1, child->offset);
  parent->height = std::max<std::uint16_t>(parent->height, child->height + 1);
  (parent->last == nullptr ? parent->first : parent->last->next) = child;
  parent->last = child;
  ++parent->size;
}

}  // namespace flowstone::jinja
