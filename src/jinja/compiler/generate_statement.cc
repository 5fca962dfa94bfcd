#include <algorithm>

#include "jinja/compiler/generator.h"

namespace flowstone::jinja {
namespace {

constexpr std::array<std::string_view, 6> kContextFilters = {"map",        "select",     "reject",
                                                             "selectattr", "rejectattr", "random"};

/// What the node does to dbt's native rendering, if it is the last step of an expression.
Native conversion(const Node& node, const Program& program) {
  const std::string_view filter = node.kind == Syntax::kFilter ? program.constants[node.index].as_string() : "";
  if (filter == "as_text") return Native::kText;
  if (filter == "as_native") return Native::kLiteral;
  if (filter == "as_bool") return Native::kBool;
  return filter == "as_number" ? Native::kNumber : Native::kValue;
}

/// Whether Jinja would work the expression out while compiling, which makes it text even in native rendering.
bool is_literal(const Node& node, const Program& program) {
  if (node.kind == Syntax::kName || node.kind == Syntax::kCall || conversion(node, program) != Native::kValue) {
    return false;
  }
  if (node.kind == Syntax::kFilter && std::ranges::count(kContextFilters, program.constants[node.index].as_string())) {
    return false;
  }
  const Node* child = node.first;
  while (child != nullptr && is_literal(*child, program)) child = child->next;
  return child == nullptr;
}

}  // namespace

void Generator::statement(const Node& node) {
  switch (node.kind) {
    case Syntax::kBody:
      for (const Node& child : node) statement(child);
      return;
    case Syntax::kText:
      emit(Op::kText, node, 0, {node.index});
      return;
    case Syntax::kOutput:
      return output(node[0]);
    case Syntax::kDo:
      expression(node[0]);
      emit(Op::kPop, node, -1);
      return;
    case Syntax::kSet:
      expression(node[0]);
      return store(node[1]);
    case Syntax::kSetBlock:
      capture(node[1], node[2]);
      return store(node[0]);
    case Syntax::kFilterBlock:
      capture(node[0], node[1]);
      return write(node, Native::kValue);
    case Syntax::kIf:
      return if_statement(node);
    case Syntax::kFor:
      return for_statement(node);
    case Syntax::kBreak:
    case Syntax::kContinue:
      return leave_iteration(node);
    case Syntax::kWith:
      return with_statement(node);
    case Syntax::kMacro:
      macro_routine(node[0], Role::kMacro, program_.constants[node.index]);
      emit_closure(node);
      return store(node);
    case Syntax::kCallBlock:
      call(node[0], &node);
      return write(node, Native::kValue);
    case Syntax::kBlock:
      return scoped_body(node[0], node.mode == 0);
    case Syntax::kAutoescape:
      return autoescape(node);
    case Syntax::kRefusal:
      emit(Op::kFail, node, 0, {node.index});
      return;
    default:
      throw internal_error("An expression is in the place of a statement");
  }
}

bool Generator::writes_result() const {
  return draft_->routine.role == Role::kTemplate && std::ranges::count(draft_->open_blocks, Op::kEndCapture) == 0;
}

void Generator::write(const Node& at, Native native) {
  emit(Op::kWrite, at, -1, {.mode = static_cast<std::uint8_t>(writes_result() ? native : Native::kIgnored)});
}

void Generator::output(const Node& value) {
  if (writes_result() && !in_autoescape_ && !is_literal(value, program_)) return native_output(value);
  expression(value);
  if (in_autoescape_) emit(Op::kEscape, value, 0);
  write(value, Native::kText);
}

/// Each branch writes its own value, since each may end in a different conversion.
void Generator::native_output(const Node& value) {
  if (value.kind == Syntax::kChoice) return choice(value, &Generator::native_output);
  if (value.kind != Syntax::kAnd && value.kind != Syntax::kOr) {
    expression(value);
    return write(value, conversion(value, program_));
  }
  expression(value[0]);
  const std::uint32_t decided = emit(value.kind == Syntax::kAnd ? Op::kAnd : Op::kOr, value, -1);
  native_output(value[1]);
  const std::uint32_t done = emit(Op::kJump, value, 1);
  land(decided);
  write(value, conversion(value[0], program_));
  land(done);
}

void Generator::store(const Node& target) {
  if (target.kind == Syntax::kTuple) {
    emit(Op::kUnpack, target, static_cast<int>(target.size) - 1, {target.size});
    for (const Node& item : target) store(item);
  } else if (target.kind == Syntax::kField) {
    expression(target[0]);
    emit(Op::kStoreField, target, -2, {target.index});
  } else {
    emit(Op::kStore, target, -1, {scopes_.find_variable(target.index)->slot});
  }
}

void Generator::if_statement(const Node& node) {
  const bool was_conditional = std::exchange(conditional_, true);
  std::vector<std::uint32_t> exits;
  const Node* part = node.first;
  for (; part != nullptr && part->next != nullptr; part = part->next->next) {
    expression(*part);
    const std::uint32_t otherwise = emit(Op::kJumpUnless, *part, -1);
    statement(*part->next);
    if (part->next != node.last) exits.push_back(emit(Op::kJump, node, 0));
    land(otherwise);
  }
  if (part != nullptr) statement(*part);
  for (const std::uint32_t exit : exits) land(exit);
  conditional_ = was_conditional;
}

/// A recursive loop is a routine whose parameters are the iterable and the depth.
void Generator::for_statement(const Node& node) {
  if (node.mode == 0) {
    expression(node[0]);
    return loop(node);
  }
  Draft draft;
  begin_routine(draft, Role::kRecursiveLoop);
  draft.routine.parameter_count = 2;
  draft.routine.slot_names.resize(2);
  emit(Op::kLoad, node, 1);
  loop(node);
  end_routine(node);
  emit_closure(node);
  expression(node[0]);
  emit_constant(node, 0);
  emit(Op::kCall, node, -2, {.count = 2});
  write(node, Native::kText);
}

/// Generates a loop whose iterable is already on the stack.
void Generator::loop(const Node& node) {
  const Node& target = node[1];
  const Node& body = node[2];
  const Node& otherwise = node[3];
  if (otherwise.next != nullptr) {
    loop_filter(target, *otherwise.next);
  } else {
    emit_constant(node, {});
  }
  emit(Op::kLoop, node[0], -1, {.mode = node.mode});
  // As in Jinja, `else` runs unless some iteration reached the end of the body.
  const std::uint32_t completed = otherwise.size > 0 ? scopes_.add_slot() : Binding::kNone;
  if (otherwise.size > 0) emit(Op::kClear, node, 0, {completed});
  {
    const Scope scope(*this);
    const std::uint32_t loop_slot = scopes_.declare(parser_.name_index("loop"));
    scopes_.declare_targets(target);
    scopes_.scan(body);
    emit(Op::kShare, node, 0, {loop_slot});
    OpenLoop open{emit(Op::kNext, node, 1), draft_->open_blocks.size(), {}};
    OpenLoop* const outer = std::exchange(draft_->loop, &open);
    store(target);
    initialize_variables(body);
    statement(body);
    if (otherwise.size > 0) emit(Op::kShare, node, 0, {completed});
    emit(Op::kJump, node, 0, {open.next});
    draft_->loop = outer;
    land(open.next);
    for (const std::uint32_t jump : open.breaks) land(jump);
    emit(Op::kPop, node, -1);
    emit(Op::kClear, node, 0, {loop_slot});
  }
  if (otherwise.size == 0) return;
  emit(Op::kLoad, node, 1, {completed, static_cast<std::uint8_t>(Unset::kAbsent)});
  emit(Op::kNot, node, 0);
  const std::uint32_t done = emit(Op::kJumpUnless, node, -1);
  scoped_body(otherwise);
  land(done);
}

/// A loop's filter is a routine of its own, since `loop.last` and `loop.length` must test items ahead of the body.
void Generator::loop_filter(const Node& target, const Node& condition) {
  Draft draft;
  begin_routine(draft, Role::kLoopFilter);
  draft.routine.parameter_count = 1;
  const Scope scope(*this);
  emit(Op::kLoad, target, 1, {scopes_.add_slot()});
  scopes_.declare_targets(target);
  store(target);
  expression(condition);
  emit(Op::kReturn, condition, -1);
  end_routine(condition);
  emit_closure(condition);
}

void Generator::leave_iteration(const Node& node) {
  const bool breaks = node.kind == Syntax::kBreak;
  OpenLoop* const open = draft_->loop;
  if (open == nullptr) throw error(node, fmt::format("'{}' is outside a loop", breaks ? "break" : "continue"));
  for (std::size_t i = draft_->open_blocks.size(); i > open->open_blocks; --i) {
    emit(draft_->open_blocks[i - 1], node, 0);
    emit(Op::kPop, node, 0);
  }
  const std::uint32_t jump = emit(Op::kJump, node, 0, {open->next});
  if (breaks) open->breaks.push_back(jump);
}

/// The values belong to the outer scope, so they are all worked out before the inner one opens.
void Generator::with_statement(const Node& node) {
  std::vector<std::pair<const Node*, std::uint32_t>> assignments;
  for (const Node* value = node.first; value != node.last; value = value->next->next) {
    expression(*value);
    emit(Op::kStore, *value, -1, {assignments.emplace_back(value->next, scopes_.add_slot()).second});
  }
  const Scope scope(*this);
  for (const auto& [target, slot] : assignments) {
    scopes_.declare_targets(*target);
    emit(Op::kLoad, *target, 1, {slot});
    store(*target);
  }
  scopes_.scan(*node.last);
  initialize_variables(node);
  statement(*node.last);
}

/// Leaves the filtered text of the body on the stack.
void Generator::capture(const Node& filters, const Node& body) {
  const Scope scope(*this);
  scopes_.scan(body);
  initialize_variables(body);
  emit(Op::kBeginCapture, body, 1);
  enclosed(body, Op::kEndCapture);
  expression(filters);
}

void Generator::autoescape(const Node& node) {
  const Scope scope(*this);
  for (const Node& part : node) scopes_.scan(part);
  initialize_variables(node);
  expression(node[0]);
  emit(Op::kAutoescape, node, 0);
  const bool was_inside = std::exchange(in_autoescape_, true);
  enclosed(node[1], Op::kAutoescape);
  in_autoescape_ = was_inside;
  emit(Op::kPop, node, -1);
}

void Generator::enclosed(const Node& body, Op ending) {
  draft_->open_blocks.push_back(ending);
  statement(body);
  draft_->open_blocks.pop_back();
  emit(ending, body, 0);
}

}  // namespace flowstone::jinja
