#include <algorithm>

#include "base/interrupt.h"
#include "jinja/builtins.h"
#include "jinja/library/markup.h"
#include "jinja/ops.h"
#include "jinja/runtime/loop.h"
#include "jinja/runtime/machine.h"

namespace flowstone::jinja {
namespace {

constexpr std::size_t kStepsPerCall = 4;

static_assert(sizeof(Keyword) == 2 * sizeof(Value), "pairs of cells are viewed as keywords");

Value member(const Value& value, const Value& name) {
  return absorbs(value) ? absorbed_attribute(value, name.as_string()) : get_member(value, name);
}

/// Returns the new top of the stack.
Value* unpack(Value* top, std::size_t count) {
  Value source = std::move(*--top);
  if (!is_iterable(source)) {
    throw compilation_error("cannot unpack non-iterable {} object", type_name(source));
  }
  Cursor cursor(source);
  for (std::size_t i = 0; i < count; ++i) {
    if ((top[count - 1 - i] = cursor.next()).is_absent()) {
      throw compilation_error("not enough values to unpack (expected {}, got {})", count, i);
    }
  }
  if (!cursor.next().is_absent()) throw compilation_error("too many values to unpack (expected {})", count);
  return top + count;
}

void extend(Values& items, const Value& iterable) {
  for (Value& item : to_values(iterable)) items.push_back(std::move(item));
}

void add_keywords(Dict& keywords, const Value& mapping) {
  if (absorbs(mapping)) return;
  expect_defined(mapping);
  if (!mapping.is_dict() && (!mapping.is_object() || mapping.as_object().keys().is_absent())) {
    throw compilation_error("argument after ** must be a mapping, not {}", type_name(mapping));
  }
  const Value entries = mapping.is_dict() ? mapping : to_dict(mapping);
  for (const Dict::Entry& entry : entries.as_dict()) {
    const std::string_view name = expect_string(entry.key, "a keyword");
    if (keywords.contains(name)) throw compilation_error("got multiple values for keyword argument '{}'", name);
    keywords.set_key(entry.key, entry.value);
  }
}

Value new_list(std::size_t capacity, bool is_tuple) {
  Value list = is_tuple ? Value::tuple() : Value::list();
  list.as_list().reserve(capacity);
  return list;
}

/// Returns the new top of the stack.
Value* drop_to(Value* new_top, Value* top) {
  while (top > new_top) *--top = Value();
  return new_top;
}

[[noreturn]] void fail(const Value& cause, const Value& next_step) {
  throw compilation_error("{}", cause.as_string()).hint(to_string(next_step));
}

}  // namespace

Value Machine::global(const Value& name) {
  Value found = vm_.globals().lookup(name);
  if (found.is_absent()) found = find_builtin_global(name.as_string());
  if (found.is_absent()) return undefined_name(name.as_string());
  return found;
}

Value Machine::load(const Frame& frame, Instruction instruction) {
  const Routine* owner = &frame.routine;
  const Value* slots = frame.slots;
  if (instruction.count > 0) {
    const Environment& outer = frame.outer(instruction.count);
    if (outer.expired) {
      throw compilation_error("This variable belongs to a template that has ended")
          .hint("Keep the macro's result, rather than the macro, or define the macro in a file of its own.");
    }
    owner = &outer.routine;
    slots = outer.slots.data();
  }
  const auto unset = static_cast<Unset>(instruction.mode);
  if (!slots[instruction.index].is_absent() || unset == Unset::kAbsent) return slots[instruction.index];
  const Value& name = owner->slot_names[instruction.index];
  if (unset == Unset::kGlobal) return global(name);
  if (instruction.index >= owner->parameter_count) return undefined_name(name.as_string());
  return Value::undefined(fmt::format("parameter '{}' was not provided", name.as_string()));
}

Value Machine::concat(std::span<const Value> parts, bool may_escape) {
  const bool escapes = may_escape && autoescape_ && std::ranges::any_of(parts, &Value::is_markup);
  // The end of the output serves as a buffer that is already allocated.
  const std::size_t start = output_.size();
  for (const Value& part : parts) {
    if (escapes) {
      append_string(output_, escape(part));
    } else {
      append_string(output_, part);
    }
  }
  return take_output(start, escapes);
}

Value Machine::dispatch(const Frame& frame, Instruction instruction, const Value& subject, const Args& args) {
  spend_work(kStepsPerCall * kWorkPerStep);
  if (instruction.op == Op::kCall) return call(subject, args);
  if (instruction.op == Op::kApply) return frame.program->methods[instruction.index](vm_, subject, args);
  const Value& name = frame.program->constants[instruction.index];
  if (const Method method = method_of(subject, name.as_string())) return method(vm_, subject, args);
  // For `package.macro()`, so that a missing package gets the same advice as a missing macro.
  if (subject.is_undefined() && !absorbs(subject)) return call(subject, args);
  return call(member(subject, name), args);
}

Value* Machine::call_operands(const Frame& frame, Instruction instruction, Value* top) {
  Args args;
  std::vector<Keyword> spread;
  Value* first = nullptr;
  if (instruction.count == kSpread) {
    first = top - 2;
    for (const Dict::Entry& entry : first[1].as_dict()) spread.push_back({entry.key, entry.value});
    args = {first[0].as_list(), spread};
  } else {
    const Value* keywords = top - 2 * instruction.mode;
    first = top - 2 * instruction.mode - instruction.count;
    args = {{first, instruction.count}, {reinterpret_cast<const Keyword*>(keywords), instruction.mode}};
  }
  first[-1] = dispatch(frame, instruction, first[-1], args);
  return drop_to(first, top);
}

Value Machine::start_loop(const Frame& frame, bool recursive, const Value& iterable, Value filter) {
  return Value::make<Loop>(*this, iterable, std::move(filter), recursive ? Value::share(*frame.macro) : Value(),
                           recursive ? frame.slots[1].as_int() : 0);
}

void Machine::write(const Frame& frame, Native native, const Value& value) {
  const std::size_t start = output_.size();
  append_string(output_, value);
  if (frame.pieces == nullptr || native == Native::kIgnored) return;
  *frame.pieces = {frame.pieces->count + 1, output_.size() - start, native, value};
}

void Machine::unwind(const Frame& frame, std::size_t levels, Value value) const {
  const Environment* owner = &frame.outer(levels);
  for (const Frame* target = frame.caller; target != nullptr; target = target->caller) {
    if (target->environment.get() == owner) throw Unwinding{target, std::move(value)};
  }
  throw compilation_error("return() cannot leave a macro that has already ended");
}

Value Machine::execute(Frame& frame) {
  const Program& program = *frame.program;
  const Value* const constants = program.constants.data();
  const Instruction* const code = frame.routine.code.data();
  Value* const slots = frame.slots;
  Value* top = frame.operands;
  // Cells above the top hold nothing that needs freeing, so they are overwritten without being destroyed.
  const auto push = [&top](auto&& value) {
    new (top) Value(std::forward<decltype(value)>(value));
    ++top;
  };
  const auto pop = [&top] { return std::move(*--top); };
  const auto replace = [&top](std::size_t count, Value result) {
    top = drop_to(top - count + 1, top);
    top[-1] = std::move(result);
  };
  std::size_t steps = 0;
  const auto pay = [&steps] { spend_work(std::exchange(steps, 0) * kWorkPerStep); };

  for (const Instruction* next = code;; ++steps) {
    frame.current = next;
    const Instruction instruction = *next++;
    const std::uint32_t index = instruction.index;
    switch (instruction.op) {
      case Op::kConstant:
        push(constants[index]);
        break;
      case Op::kGlobal:
        push(global(constants[index]));
        break;
      case Op::kLoad:
        if (instruction.count == 0 && !slots[index].is_absent()) {
          push(slots[index]);
        } else {
          push(load(frame, instruction));
        }
        break;
      case Op::kStore:
        slots[index] = pop();
        break;
      case Op::kShare:
        slots[index] = top[-1];
        break;
      case Op::kClear:
        slots[index] = Value::absent();
        break;
      case Op::kStoreField:
        assign_namespace(top[-1], constants[index], std::move(top[-2]));
        top = drop_to(top - 2, top);
        break;
      case Op::kUnpack:
        top = unpack(top, index);
        break;
      case Op::kPop:
        pop();
        break;

      case Op::kMember:
        top[-1] = member(top[-1], constants[index]);
        break;
      case Op::kItem:
        replace(2, absorbs(top[-2]) ? top[-2] : get_item(top[-2], top[-1]));
        break;
      case Op::kSlice:
        replace(4, absorbs(top[-4]) ? top[-4] : get_slice(top[-4], top[-3], top[-2], top[-1]));
        break;

      case Op::kNewList:
        push(new_list(index, instruction.mode != 0));
        break;
      case Op::kAppend:
        top[-2].as_list().push_back(std::move(top[-1]));
        --top;
        break;
      case Op::kExtend:
        extend(top[-2].as_list(), top[-1]);
        pop();
        break;
      case Op::kNewDict:
        push(Value::dict());
        top[-1].as_dict().reserve(index);
        break;
      case Op::kInsert:
        top[-3].as_dict().set_key(std::move(top[-2]), std::move(top[-1]));
        top -= 2;
        break;
      case Op::kAddKeywords:
        add_keywords(top[-2].as_dict(), top[-1]);
        pop();
        break;

      case Op::kNot:
        top[-1] = !top[-1].truthy();
        break;
      case Op::kUnary:
        top[-1] = unary(static_cast<UnaryOp>(instruction.mode), top[-1]);
        break;
      case Op::kBinary:
        replace(2, binary(static_cast<BinaryOp>(instruction.mode), top[-2], top[-1]));
        break;
      case Op::kCompare:
        replace(2, compare(static_cast<Comparison>(instruction.mode), top[-2], top[-1]));
        break;
      case Op::kChain: {
        const bool holds = compare(static_cast<Comparison>(instruction.mode), top[-2], top[-1]);
        replace(2, holds ? top[-1] : Value(false));
        if (!holds) next = code + index;
        break;
      }
      case Op::kConcat:
        replace(index, concat({top - index, index}, instruction.mode != 0));
        break;

      case Op::kCall:
      case Op::kCallMember:
      case Op::kApply:
        top = call_operands(frame, instruction, top);
        break;
      case Op::kClosure:
        push(Value::make<Macro>(frame.program, program.routines[index], frame.environment));
        break;

      case Op::kJump:
        next = code + index;
        break;
      case Op::kJumpUnless:
        if (!pop().truthy()) next = code + index;
        break;
      case Op::kJumpIfSet:
        if (!slots[instruction.count].is_absent()) next = code + index;
        break;
      case Op::kAnd:
      case Op::kOr:
        if (top[-1].truthy() == (instruction.op == Op::kOr)) {
          next = code + index;
        } else {
          pop();
        }
        break;
      case Op::kLoop:
        replace(2, start_loop(frame, instruction.mode != 0, top[-2], top[-1]));
        break;
      case Op::kNext:
        check_interrupt();
        pay();
        if (const Value& item = static_cast<Loop&>(top[-1].as_object()).advance(); item.is_absent()) {
          next = code + index;
        } else {
          push(item);
        }
        break;

      case Op::kText:
        check_string_size(output_.size() + program.texts[index].size());
        output_ += program.texts[index];
        break;
      case Op::kWrite:
        write(frame, static_cast<Native>(instruction.mode), pop());
        break;
      case Op::kEscape:
        if (autoescape_) top[-1] = escape(top[-1]);
        break;
      case Op::kAutoescape:
        top[-1] = std::exchange(autoescape_, top[-1].truthy());
        break;
      case Op::kBeginCapture:
        push(output_.size());
        break;
      case Op::kEndCapture:
        top[-1] = take_output(top[-1].as_int(), autoescape_);
        break;

      case Op::kReturn:
        pay();
        if (instruction.count > 0) unwind(frame, instruction.count, pop());
        return pop();
      case Op::kEnd:
        pay();
        return Value::absent();
      case Op::kFail:
        fail(constants[index], constants[index + 1]);
    }
  }
}

}  // namespace flowstone::jinja
