#include <limits>

#include "jinja/compiler/generator.h"
#include "jinja/library/tables.h"

namespace flowstone::jinja {
namespace {

constexpr std::uint32_t kMostKeywords = std::numeric_limits<std::uint8_t>::max() - 1;

bool is_positional(const Node& argument) {
  return argument.kind != Syntax::kKeyword && argument.kind != Syntax::kStar && argument.kind != Syntax::kStarStar;
}

/// The arguments of a kCall, kFilter or kTest.
struct Arguments {
  explicit Arguments(const Node& call) : first(call.first->next) {}
  Node::Iterator begin() const { return {first}; }
  static Node::Iterator end() { return Node::end(); }

  const Node* first;
};

/// The first keyword argument that the call gives twice; null if there is none.
const Node* repeated_keyword(const Node& call) {
  for (const Node& argument : Arguments(call)) {
    if (argument.kind != Syntax::kKeyword) continue;
    for (const Node* later = argument.next; later != nullptr; later = later->next) {
      if (later->kind == Syntax::kKeyword && later->index == argument.index) return later;
    }
  }
  return nullptr;
}

}  // namespace

void Generator::expression(const Node& node) {
  switch (node.kind) {
    case Syntax::kConstant:
      emit(Op::kConstant, node, 1, {node.index});
      return;
    case Syntax::kName:
      return name(node);
    case Syntax::kList:
    case Syntax::kTuple:
    case Syntax::kDict:
      return collection(node);
    case Syntax::kMember:
      return operation(Op::kMember, node);
    case Syntax::kItem:
      return operation(Op::kItem, node);
    case Syntax::kSlice:
      return operation(Op::kSlice, node);
    case Syntax::kNot:
      return operation(Op::kNot, node);
    case Syntax::kUnary:
      return operation(Op::kUnary, node);
    case Syntax::kBinary:
      return operation(Op::kBinary, node);
    case Syntax::kConcat:
      for (const Node& part : node) expression(part);
      emit(Op::kConcat, node, 1 - static_cast<int>(node.size), {node.size, in_autoescape_});
      return;
    case Syntax::kAnd:
    case Syntax::kOr: {
      expression(node[0]);
      const std::uint32_t decided = emit(node.kind == Syntax::kAnd ? Op::kAnd : Op::kOr, node, -1);
      expression(node[1]);
      return land(decided);
    }
    case Syntax::kCompare:
      return comparison(node);
    case Syntax::kChoice:
      return choice(node, &Generator::expression);
    case Syntax::kCall:
      return call(node);
    case Syntax::kFilter:
    case Syntax::kTest:
      return apply(node);
    case Syntax::kCaptured:
      return;  // The text is on the stack already.
    default:
      throw internal_error("A statement is in the place of an expression");
  }
}

void Generator::operation(Op op, const Node& node) {
  for (const Node& operand : node) expression(operand);
  emit(op, node, 1 - static_cast<int>(node.size), {node.index, node.mode});
}

void Generator::name(const Node& node) {
  if (const Binding* binding = scopes_.find_variable(node.index)) {
    load(node, *binding, binding->hides_global ? Unset::kUndefined : Unset::kGlobal);
  } else {
    emit(Op::kGlobal, node, 1, {node.index});
  }
}

void Generator::collection(const Node& node) {
  if (node.kind == Syntax::kDict) {
    emit(Op::kNewDict, node, 1, {node.size / 2});
    for (const Node* key = node.first; key != nullptr; key = key->next->next) {
      expression(*key);
      expression(*key->next);
      emit(Op::kInsert, *key, -2);
    }
    return;
  }
  emit(Op::kNewList, node, 1, {node.size, node.kind == Syntax::kTuple});
  for (const Node& item : node) {
    expression(item);
    emit(Op::kAppend, item, -1);
  }
}

void Generator::comparison(const Node& node) {
  expression(node[0]);
  std::vector<std::uint32_t> failures;
  for (const Node* operand = node.first->next; operand != nullptr; operand = operand->next) {
    expression(*operand->first);
    const bool is_last = operand == node.last;
    const std::uint32_t step = emit(is_last ? Op::kCompare : Op::kChain, *operand, -1, {.mode = operand->mode});
    if (!is_last) failures.push_back(step);
  }
  for (const std::uint32_t failure : failures) land(failure);
}

void Generator::choice(const Node& node, void (Generator::*branch)(const Node&)) {
  const bool was_conditional = std::exchange(conditional_, true);
  expression(node[0]);
  const std::uint32_t otherwise = emit(Op::kJumpUnless, node, -1);
  const int depth = draft_->stack_depth;
  (this->*branch)(node[1]);
  const std::uint32_t done = emit(Op::kJump, node, depth - draft_->stack_depth);
  land(otherwise);
  (this->*branch)(node[2]);
  land(done);
  conditional_ = was_conditional;
}

/// `block` is the kCallBlock that the call heads, if any.
void Generator::call(const Node& node, const Node* block) {
  const Node& callee = node[0];
  if (callee.kind == Syntax::kName && program_.constants[callee.index].as_string() == "return" &&
      scopes_.find_variable(callee.index) == nullptr) {
    return return_call(node);
  }
  const bool is_member = callee.kind == Syntax::kMember;
  expression(is_member ? callee[0] : callee);
  emit_call(is_member ? Op::kCallMember : Op::kCall, node, callee.index, block);
}

void Generator::return_call(const Node& node) {
  const Node& argument = *node.last;
  // dbt calls the parameter `data`.
  const bool by_name = argument.kind == Syntax::kKeyword && program_.constants[argument.index].as_string() == "data";
  if (node.size != 2 || (!by_name && !is_positional(argument))) {
    emit_constant(node, {});
    return emit_failure(node, compilation_error("return() takes one value").hint("For none, write return(none)."));
  }
  expression(by_name ? argument[0] : argument);
  const Draft* macro = draft_;
  while (macro != nullptr && macro->routine.role != Role::kMacro) macro = macro->outer;
  if (macro == nullptr) {
    return emit_failure(node, compilation_error("return() can only be used inside a macro")
                                  .hint("To leave out the rest of the template, put it in an {% if %} block."));
  }
  emit(Op::kReturn, node, 0, {.count = static_cast<std::uint16_t>(draft_->level - macro->level)});
}

void Generator::apply(const Node& node) {
  const bool is_filter = node.kind == Syntax::kFilter;
  const std::string_view name = program_.constants[node.index].as_string();
  const BuiltinIndex& known = is_filter ? all_filters() : all_tests();
  const Method method = known.method(name);
  expression(node[0]);
  if (method != nullptr) {
    program_.methods.push_back(method);
    return emit_call(Op::kApply, node, program_.methods.size() - 1, nullptr);
  }
  std::string hint = known.suggest(name);
  if (hint.empty()) hint = fmt::format("Check the spelling. If it is a macro, call it as {}(value).", name);
  Error unknown =
      error(node, fmt::format("No {} named '{}'", is_filter ? "filter" : "test", name)).hint(std::move(hint));
  if (!conditional_) throw std::move(unknown);
  emit_failure(node, unknown);
}

void Generator::emit_call(Op op, const Node& node, std::uint32_t index, const Node* block) {
  std::uint32_t positional = 0;
  std::uint32_t keywords = 0;
  for (const Node& argument : Arguments(node)) {
    positional += is_positional(argument) ? 1 : 0;
    keywords += argument.kind == Syntax::kKeyword ? 1 : 0;
  }
  if (1 + positional + keywords < node.size || positional >= kSpread || keywords > kMostKeywords) {
    spread_arguments(node, block);
    emit(op, node, -2, {.index = index, .count = kSpread});
    return;
  }
  if (const Node* repeated = repeated_keyword(node)) {
    throw error(*repeated,
                fmt::format("keyword argument repeated: {}", program_.constants[repeated->index].as_string()));
  }
  for (const Node& argument : Arguments(node)) {
    if (!is_positional(argument)) emit(Op::kConstant, argument, 1, {argument.index});
    expression(is_positional(argument) ? argument : argument[0]);
  }
  if (block != nullptr) {
    caller_argument(*block);
    ++keywords;
  }
  emit(op, node, -static_cast<int>(positional + 2 * keywords),
       {index, static_cast<std::uint8_t>(keywords), static_cast<std::uint16_t>(positional)});
}

void Generator::spread_arguments(const Node& node, const Node* block) {
  emit(Op::kNewList, node, 1);
  for (const Node& argument : Arguments(node)) {
    if (!is_positional(argument) && argument.kind != Syntax::kStar) continue;
    expression(is_positional(argument) ? argument : argument[0]);
    emit(is_positional(argument) ? Op::kAppend : Op::kExtend, argument, -1);
  }
  emit(Op::kNewDict, node, 1);
  for (const Node& argument : Arguments(node)) {
    if (argument.kind != Syntax::kKeyword) continue;
    emit(Op::kConstant, argument, 1, {argument.index});
    expression(argument[0]);
    emit(Op::kInsert, argument, -2);
  }
  if (block != nullptr) {
    caller_argument(*block);
    emit(Op::kInsert, *block, -2);
  }
  if (node.last->kind == Syntax::kStarStar) {
    expression(*node.last->first);
    emit(Op::kAddKeywords, *node.last, -1);
  }
}

void Generator::caller_argument(const Node& block) {
  emit(Op::kConstant, block, 1, {parser_.name_index("caller")});
  macro_routine(block[1], Role::kCallBlock, {});
  emit_closure(block);
}

}  // namespace flowstone::jinja
