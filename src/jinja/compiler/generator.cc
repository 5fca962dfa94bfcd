#include "jinja/compiler/generator.h"

#include <algorithm>

namespace flowstone::jinja {
namespace {

constexpr std::size_t kUsualInstructions = 64;

}  // namespace

void Generator::generate_template(const Node& body) {
  Draft draft;
  begin_routine(draft, Role::kTemplate);
  scoped_body(body);
  end_routine(body);
}

void Generator::generate_macro(const Node& macro, std::string_view name) {
  const Scope outermost(*this);
  macro_routine(macro[0], Role::kMacro, name);
}

std::uint32_t Generator::emit(Op op, const Node& at, int effect, Operands operands) {
  Routine& routine = draft_->routine;
  routine.code.push_back({op, operands.mode, operands.count, operands.index});
  routine.offsets.push_back(at.offset);
  draft_->stack_depth += effect;
  routine.stack_size = std::max<std::uint32_t>(routine.stack_size, draft_->stack_depth);
  return routine.code.size() - 1;
}

void Generator::emit_constant(const Node& at, Value value) {
  emit(Op::kConstant, at, 1, {static_cast<std::uint32_t>(program_.constants.size())});
  program_.constants.push_back(std::move(value));
}

void Generator::emit_failure(const Node& at, const Error& error) {
  emit(Op::kFail, at, 0, {static_cast<std::uint32_t>(program_.constants.size())});
  program_.constants.emplace_back(error.cause);
  program_.constants.emplace_back(error.next_step);
}

void Generator::land(std::uint32_t jump) { draft_->routine.code[jump].index = draft_->routine.code.size(); }

Error Generator::error(const Node& at, std::string cause) const {
  return Error(ErrorKind::kCompilation, std::move(cause)).at(program_.source->place_at(at.offset));
}

void Generator::begin_routine(Draft& draft, Role role) {
  draft.routine.role = role;
  draft.routine.code.reserve(kUsualInstructions);
  draft.routine.offsets.reserve(kUsualInstructions);
  draft.outer = std::exchange(draft_, &draft);
  if (draft.outer != nullptr) draft.level = draft.outer->level + 1;
  scopes_.set_routine(&draft.routine, draft.level);
}

void Generator::end_routine(const Node& at) {
  emit(Op::kEnd, at, 0);
  program_.routines.push_back(std::move(draft_->routine));
  draft_ = draft_->outer;
  if (draft_ != nullptr) scopes_.set_routine(&draft_->routine, draft_->level);
}

/// Emits a closure of the routine that has just ended.
void Generator::emit_closure(const Node& at) {
  draft_->routine.has_closures = true;
  emit(Op::kClosure, at, 1, {static_cast<std::uint32_t>(program_.routines.size() - 1)});
}

void Generator::load(const Node& at, const Binding& binding, Unset unset) {
  const auto levels = static_cast<std::uint16_t>(draft_->level - binding.level);
  emit(Op::kLoad, at, 1, {binding.slot, static_cast<std::uint8_t>(unset), levels});
}

void Generator::initialize_variables(const Node& at) {
  for (const Binding& binding : scopes_.innermost()) {
    if (binding.slot == Binding::kNone || binding.is_parameter) continue;
    if (binding.outer != Binding::kNone) {
      load(at, scopes_[binding.outer], Unset::kAbsent);
      emit(Op::kStore, at, -1, {binding.slot});
    } else if (draft_->loop != nullptr) {
      // Outside loops a scope is entered once, and slots start unset.
      emit(Op::kClear, at, 0, {binding.slot});
    }
  }
}

void Generator::scoped_body(const Node& body, bool isolated) {
  const Scope scope(*this, isolated);
  scopes_.scan(body);
  initialize_variables(body);
  statement(body);
}

void Generator::declare_parameters(const Node& signature) {
  Routine& routine = draft_->routine;
  if (signature.size >= kSpread) throw error(signature, fmt::format("A macro takes under {} parameters", kSpread));
  routine.parameter_count = signature.size;
  for (const Node& parameter : signature) scopes_.declare(parameter.index);
  const auto takes = [&](Special special, std::string_view name) {
    if ((signature.mode & special) == 0) return false;
    const std::uint32_t slot = scopes_.declare(parser_.name_index(name));
    if (slot >= signature.size) return true;
    if (special == kCallerName && signature[slot].size == 0) {
      throw error(signature[slot], "A parameter called 'caller' needs a default")
          .hint("Or leave it out: it is implied.");
    }
    return false;
  };
  routine.takes_caller = takes(kCallerName, "caller");
  routine.takes_kwargs = takes(kKwargsName, "kwargs");
  routine.takes_varargs = takes(kVarargsName, "varargs");
}

void Generator::macro_routine(const Node& signature, Role role, Value name) {
  const Node& body = *signature.next;
  Draft draft;
  begin_routine(draft, role);
  draft.routine.name = std::move(name);
  const Scope scope(*this);
  declare_parameters(signature);
  scopes_.scan(signature);
  scopes_.scan(body);
  initialize_variables(body);
  std::uint16_t slot = 0;
  for (const Node& parameter : signature) {
    if (parameter.size > 0) {
      const std::uint32_t given = emit(Op::kJumpIfSet, parameter, 0, {.count = slot});
      expression(parameter[0]);
      emit(Op::kStore, parameter, -1, {slot});
      land(given);
    }
    ++slot;
  }
  statement(body);
  end_routine(body);
}

}  // namespace flowstone::jinja
