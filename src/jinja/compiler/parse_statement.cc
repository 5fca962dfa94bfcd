#include <algorithm>

#include "base/text.h"
#include "jinja/compiler/parser.h"

namespace flowstone::jinja {
namespace {

bool is_one_of(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&token](std::string_view word) { return token.is(word); });
}

bool is_literal_name(const Token& token) {
  return is_one_of(token, {"true", "false", "none", "True", "False", "None"});
}

}  // namespace

/// Up to the end of the template or, inside the block that `opening` began, up to the name of a closing tag. The last
/// of the closers is the one that ends the whole block.
Node* Parser::statements(const Token* opening, Words closers) {
  const Nesting nesting(*this);
  Node* block = make(Syntax::kBody, token_.offset);
  const auto advice = [&] {
    const int line = program_.source->place_at(opening->offset).line;
    return fmt::format("The '{}' block{} needs {{% {} %}}.", opening->text,
                       line > 0 ? fmt::format(" that opens on line {}", line) : "", *std::rbegin(closers));
  };
  while (token_.kind != TokenKind::kEnd) {
    if (token_.kind == TokenKind::kText) {
      add(block, text());
    } else if (const Token delimiter = advance(); delimiter.kind == TokenKind::kOutputBegin) {
      add(block, make(Syntax::kOutput, delimiter.offset, {expressions()}));
      expect(TokenKind::kOutputEnd, "'}}'");
    } else if (is_one_of(token_, closers)) {
      return block;
    } else if (token_.text.starts_with("end") || is_one_of(token_, {"else", "elif"})) {
      throw lexer_.error(token_.offset, fmt::format("Unexpected tag '{}'", token_.text))
          .hint(opening != nullptr ? advice() : "No block is open here.");
    } else {
      add(block, statement(expect(TokenKind::kName, "the name of a tag")));
      expect(TokenKind::kTagEnd, "'%}'");
    }
  }
  if (opening == nullptr) return block;
  throw lexer_.error(opening->offset, fmt::format("This '{}' block is never closed", opening->text)).hint(advice());
}

Node* Parser::body(const Token& opening, Words closers) {
  skip(":");
  expect(TokenKind::kTagEnd, "'%}'");
  return statements(&opening, closers);
}

Node* Parser::closed_body(const Token& opening) {
  Node* block = body(opening, {std::string("end").append(opening.text)});
  advance();
  return block;
}

Node* Parser::text() {
  const Token token = advance();
  Node* node = make(Syntax::kText, token.offset);
  node->index = program_.texts.size();
  const bool is_normal = token.text.find('\r') == std::string_view::npos;
  program_.texts.push_back(is_normal ? token.text
                                     : program_.constants.emplace_back(normalize_newlines(token.text)).as_string());
  return node;
}

Node* Parser::statement(const Token& tag) {
  if (tag.is("if")) return if_statement(tag);
  if (tag.is("set")) return set_statement(tag);
  if (tag.is("for")) return for_statement(tag);
  if (tag.is("do")) return make(Syntax::kDo, tag.offset, {expressions()});
  if (tag.is("call")) return call_statement(tag);
  if (tag.is("macro")) return definition(tag, true);
  if (tag.is("break")) return make(Syntax::kBreak, tag.offset);
  if (tag.is("continue")) return make(Syntax::kContinue, tag.offset);
  if (tag.is("with")) return with_statement(tag);
  if (tag.is("print")) return print_statement(tag);
  if (tag.is("block")) return block_statement(tag);
  if (tag.is("filter")) return make(Syntax::kFilterBlock, tag.offset, {captured_filters(true), closed_body(tag)});
  if (tag.is("autoescape")) return make(Syntax::kAutoescape, tag.offset, {expression(), closed_body(tag)});
  if (is_one_of(tag, {"docs", "test", "materialization"})) {
    // Within a template dbt accepts these, and they define nothing that can be reached.
    definition(tag, false);
    return make(Syntax::kBody, tag.offset);
  }
  if (is_one_of(tag, {"include", "import", "from", "extends"})) {
    skip_rest_of_tag();
    return refusal(tag, fmt::format("'{}' cannot be used: as in dbt, a template cannot load another file", tag.text),
                   "Put the shared text in a macro, which every template can call.");
  }
  throw lexer_.error(tag.offset, fmt::format("Unknown tag '{}'", tag.text))
      .hint(suggest(tag.text, {"if", "elif", "else", "endif", "set", "for", "endfor", "do", "call", "macro", "break",
                               "continue", "with", "print", "block", "filter", "autoescape", "raw"}));
}

Node* Parser::targets(bool allows_fields) {
  Node* first = target(allows_fields);
  if (!token_.is(",")) return first;
  Node* tuple = make(Syntax::kTuple, first->offset, {first});
  while (skip(",") && !token_.is(")") && token_.kind != TokenKind::kTagEnd) add(tuple, target(allows_fields));
  return tuple;
}

Node* Parser::target(bool allows_fields) {
  if (token_.is("(")) {
    const Nesting nesting(*this);
    const std::uint32_t offset = advance().offset;
    Node* inner = token_.is(")") ? make(Syntax::kTuple, offset) : targets(false);
    expect(")");
    return inner;
  }
  if (is_literal_name(token_)) unexpected("a name to assign to");
  const Token name = expect(TokenKind::kName, "a name to assign to");
  if (allows_fields && skip(".")) {
    return named(Syntax::kField, expect(TokenKind::kName, "the name of an attribute"), {named(Syntax::kName, name)});
  }
  if (open_loops_ > 0 && name.is("loop")) throw lexer_.error(name.offset, "'loop' cannot be assigned to in a loop");
  return variable(Syntax::kTarget, name);
}

Node* Parser::set_statement(const Token& tag) {
  Node* assigned = targets(true);
  if (skip("=")) return make(Syntax::kSet, tag.offset, {expressions(), assigned});
  if (!token_.is("|") && !token_.is(":") && token_.kind != TokenKind::kTagEnd) unexpected("'=' or '%}'");
  return make(Syntax::kSetBlock, tag.offset, {assigned, captured_filters(false), closed_body(tag)});
}

Node* Parser::captured_filters(bool starts_bare) {
  Node* value = make(Syntax::kCaptured, token_.offset);
  if (starts_bare) value = filter(value);
  while (skip("|")) value = filter(value);
  return value;
}

Node* Parser::if_statement(const Token& tag) {
  Node* node = make(Syntax::kIf, tag.offset);
  do {
    add(node, expressions(false));
    add(node, body(tag, {"elif", "else", "endif"}));
  } while (skip("elif"));
  if (advance().is("else")) add(node, closed_body(tag));
  return node;
}

Node* Parser::for_statement(const Token& tag) {
  ++open_loops_;
  Node* assigned = targets(false);
  expect("in");
  Node* node = make(Syntax::kFor, tag.offset, {expressions(false), assigned});
  Node* condition = skip("if") ? expression() : nullptr;
  node->mode = skip("recursive") ? 1 : 0;
  add(node, body(tag, {"else", "endfor"}));
  add(node, advance().is("else") ? closed_body(tag) : make(Syntax::kBody, tag.offset));
  if (condition != nullptr) add(node, condition);
  --open_loops_;
  return node;
}

Node* Parser::with_statement(const Token& tag) {
  Node* node = make(Syntax::kWith, tag.offset);
  while (token_.kind != TokenKind::kTagEnd) {
    if (node->size > 0) expect(",");
    Node* assigned = targets(false);
    expect("=");
    add(node, expression());
    add(node, assigned);
  }
  add(node, closed_body(tag));
  return node;
}

Node* Parser::print_statement(const Token& tag) {
  Node* node = make(Syntax::kBody, tag.offset);
  while (token_.kind != TokenKind::kTagEnd) {
    if (node->size > 0) expect(",");
    add(node, make(Syntax::kOutput, token_.offset, {expression()}));
  }
  return node;
}

Node* Parser::block_statement(const Token& tag) {
  const Token name = expect(TokenKind::kName, "the name of the block");
  if (blocks_.contains(name.text))
    throw lexer_.error(name.offset, fmt::format("Block '{}' is defined twice", name.text));
  blocks_.set(name.text, {});
  const bool scoped = skip("scoped");
  const bool required = skip("required");
  Node* node = named(Syntax::kBlock, name, {closed_body(tag)});
  node->mode = scoped ? 1 : 0;
  skip(name.text);
  if (!required) return node;
  return refusal(name, fmt::format("Required block '{}' not found", name.text), "No template can extend this one.");
}

Node* Parser::call_statement(const Token& tag) {
  Node* parameters = token_.is("(") ? signature() : make(Syntax::kSignature, tag.offset);
  Node* call = expression();
  if (call->kind != Syntax::kCall) throw lexer_.error(call->offset, "Expected a call, such as name(), after 'call'");
  Node* node = make(Syntax::kCallBlock, tag.offset, {call, parameters});
  add_routine_body(node, tag);
  return node;
}

Node* Parser::definition(const Token& tag, bool needs_signature) {
  if (needs_signature && (token_.kind != TokenKind::kName || is_literal_name(token_))) unexpected("the macro's name");
  Node* node = named(Syntax::kMacro, token_);
  if (token_.kind != TokenKind::kTagEnd) advance();
  if (needs_signature || token_.is("(")) {
    add(node, signature());
  } else {
    add(node, make(Syntax::kSignature, tag.offset));
    skip_rest_of_tag();
  }
  add_routine_body(node, tag);
  return node;
}

Node* Parser::signature() {
  Node* node = make(Syntax::kSignature, token_.offset);
  Dict names;
  expect("(");
  while (has_item(node, 0, ")")) {
    if (is_literal_name(token_)) unexpected("the name of a parameter");
    const Token name = expect(TokenKind::kName, "the name of a parameter");
    Node* parameter = variable(Syntax::kParameter, name);
    if (names.contains(name.text))
      throw lexer_.error(name.offset, fmt::format("Parameter '{}' is repeated", name.text));
    names.set_key(program_.constants[parameter->index], {});
    if (skip(":")) skip_annotation();
    if (skip("=")) {
      add(parameter, expression());
    } else if (node->size > 0 && node->last->size > 0) {
      throw lexer_.error(name.offset,
                         fmt::format("Parameter '{}' needs a default, since an earlier one has", name.text));
    }
    add(node, parameter);
  }
  return node;
}

void Parser::skip_annotation() {
  const Nesting nesting(*this);
  expect(TokenKind::kName, "the name of a type");
  if (!skip("[") || skip("]")) return;
  do {
    skip_annotation();
  } while (skip(","));
  expect("]");
}

/// The routine's last child is its signature. What a nested routine reads counts for those around it too.
void Parser::add_routine_body(Node* routine, const Token& tag) {
  const SpecialUse outer = std::exchange(special_, {});
  Node* parameters = routine->last;
  add(routine, closed_body(tag));
  parameters->mode = special_.read;
  special_.read = outer.read | (special_.read & ~outer.seen);
  special_.seen |= outer.seen;
}

Node* Parser::refusal(const Token& tag, const std::string& cause, std::string_view next_step) {
  Node* node = constant(tag.offset, cause);
  node->kind = Syntax::kRefusal;
  program_.constants.emplace_back(next_step);
  return node;
}

void Parser::skip_rest_of_tag() {
  while (token_.kind != TokenKind::kTagEnd && token_.kind != TokenKind::kEnd) advance();
}

}  // namespace flowstone::jinja
