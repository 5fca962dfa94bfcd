#include "jinja/runtime/machine.h"

#include <algorithm>

#include "base/interrupt.h"
#include "jinja/bigint.h"
#include "jinja/builtins.h"
#include "jinja/library/markup.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

constexpr std::size_t kFirstChunkCells = 128;

Value convert(const std::string& text, Native native) {
  Value value = parse_literal(text);
  if (value.is_absent()) value = text;
  if (native == Native::kBool && !value.is_bool()) {
    throw compilation_error("Could not convert value '{}' into type 'bool'", text).hint("It must be True or False.");
  }
  if (native == Native::kNumber && !is_integer(value) && !value.is_float()) {
    throw compilation_error("Could not convert value '{}' into type 'number'", text);
  }
  return value;
}

}  // namespace

Machine::Frame::Frame(Machine& machine, const Template& program, const Routine& routine, const Macro* macro)
    : leniency(machine.options_.lenient_undefined),
      machine(machine),
      program(program),
      routine(routine),
      macro(macro),
      caller(machine.frame_),
      current(routine.code.data()),
      output_start(machine.output_.size()),
      was_free(machine.free_),
      was_chunks_used(machine.chunks_used_),
      was_autoescape(machine.autoescape_) {
  if (machine.depth_ >= kMaxCallDepth) {
    throw compilation_error("Macros call each other deeper than the limit of {} calls", kMaxCallDepth)
        .hint("Look for a macro that calls itself with no end.");
  }
  if (caller == nullptr) budget.emplace(machine.options_.max_steps, machine.options_.max_bytes);
  check_interrupt();
  const std::size_t slot_count = routine.slot_names.size();
  if (routine.has_closures) {
    environment = std::make_shared<Environment>(
        Environment{routine, macro != nullptr ? macro->outer : nullptr, Values(slot_count, Value::absent())});
    cells = machine.take_cells(routine.stack_size);
    slots = environment->slots.data();
    operands = cells.data();
  } else {
    cells = machine.take_cells(slot_count + routine.stack_size);
    slots = cells.data();
    for (operands = slots; operands < slots + slot_count; ++operands) new (operands) Value(Value::absent());
  }
  machine.frame_ = this;
  ++machine.depth_;
}

Machine::Frame::~Frame() {
  for (Value& cell : cells) {
    cell.~Value();
    new (&cell) Value;
  }
  if (environment.use_count() > 1) machine.survivors_.emplace_back(environment);
  machine.frame_ = caller;
  --machine.depth_;
  machine.output_.resize(output_start);
  machine.free_ = was_free;
  machine.chunks_used_ = was_chunks_used;
  machine.autoescape_ = was_autoescape;
}

std::size_t Machine::Frame::offset() const { return routine.offsets[current - routine.code.data()]; }

Place Machine::Frame::place() const { return program->source->place_at(offset()); }

Environment& Machine::Frame::outer(std::size_t levels) const {
  Environment* found = macro->outer.get();
  while (--levels > 0) found = found->outer.get();
  return *found;
}

Machine::~Machine() {
  for (const std::weak_ptr<Environment>& survivor : survivors_) {
    if (const std::shared_ptr<Environment> environment = survivor.lock()) {
      environment->expired = true;
      environment->slots = {};
    }
  }
}

std::span<Value> Machine::take_cells(std::size_t count) {
  while (free_.size() < count) {
    if (chunks_used_ == chunks_.size()) chunks_.emplace_back(std::max(count, kFirstChunkCells * (chunks_used_ + 1)));
    free_ = chunks_[chunks_used_++];
  }
  return std::exchange(free_, free_.subspan(count)).first(count);
}

Value Machine::run(Frame& frame) {
  try {
    return execute(frame);
  } catch (Unwinding& unwinding) {
    if (unwinding.target != &frame) throw;
    return std::move(unwinding.value);
  } catch (Error& error) {
    if (!error.place.known()) error.place = frame.place();
    if (frame.routine.role == Role::kMacro || frame.routine.role == Role::kCallBlock) {
      error.calls.push_back(
          {std::string(frame.macro->name()), frame.caller != nullptr ? frame.caller->place() : Place{}});
    }
    throw;
  }
}

Value Machine::take_output(std::size_t start, bool as_markup) {
  const std::string_view text = std::string_view(output_).substr(start);
  Value taken = as_markup ? make_markup(text) : Value(text);
  output_.resize(start);
  return taken;
}

std::string Machine::render(const Template& program) {
  Frame frame(*this, program, program->routines.back(), nullptr);
  run(frame);
  return output_.substr(frame.output_start);
}

Value Machine::render_native(const Template& program) {
  Pieces pieces;
  Frame frame(*this, program, program->routines.back(), nullptr);
  frame.pieces = &pieces;
  run(frame);
  const std::string text = output_.substr(frame.output_start);
  if (pieces.count != 1 || pieces.size != text.size() || pieces.native == Native::kText) return text;
  try {
    return pieces.native == Native::kValue ? pieces.value : convert(text, pieces.native);
  } catch (Error& error) {
    throw std::move(error).at(frame.place());
  }
}

Value Machine::call(const Macro& macro, const Args& args) {
  if (!macro.id.is_none() && !in_host_macro()) vm_.globals().note_call(macro.id);
  Frame frame(*this, macro.program, macro.routine, &macro);
  macro.bind(args, frame.slots);
  Value result = run(frame);
  return result.is_absent() ? take_output(frame.output_start, autoescape_) : std::move(result);
}

Value Machine::call(const Value& callable, const Args& args) {
  if (callable.is_object()) return callable.as_object().call(vm_, args);
  if (callable.is_undefined() && options_.lenient_undefined) return callable;
  if (!callable.is_undefined()) throw compilation_error("'{}' object is not callable", type_name(callable));
  const bool is_name = callable.as_string().ends_with("is undefined");
  throw compilation_error("{}", callable.as_string())
      .hint(is_name ? "If it is a macro, its name may be misspelt or its package not installed." : "");
}

Place Machine::current_place() const {
  if (frame_ == nullptr) return {};
  const SourcePtr& source = frame_->program->source;
  return lines_.try_emplace(source.get(), source).first->second.place_at(frame_->offset());
}

std::vector<std::string> Machine::macro_stack() const {
  std::vector<std::string> names;
  for (const Frame* frame = frame_; frame != nullptr; frame = frame->caller) {
    if (frame->routine.role == Role::kMacro) names.emplace_back(frame->macro->name());
  }
  std::ranges::reverse(names);
  return names;
}

bool Machine::in_host_macro() const {
  const Frame* frame = frame_;
  while (frame != nullptr && (frame->macro == nullptr || frame->macro->id.is_none())) frame = frame->caller;
  return frame != nullptr;
}

}  // namespace flowstone::jinja
