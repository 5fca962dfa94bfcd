#include "jinja/compiler/scopes.h"

namespace flowstone::jinja {

void Scopes::set_routine(Routine* routine, std::uint16_t level) {
  routine_ = routine;
  level_ = level;
}

Scopes::Mark Scopes::open(bool isolated) {
  const Mark mark{start_, hidden_end_};
  start_ = bindings_.size();
  if (++open_scopes_ == 2) hidden_start_ = start_;
  if (isolated) hidden_end_ = start_;
  return mark;
}

void Scopes::close(Mark mark) {
  for (; bindings_.size() > start_; bindings_.pop_back()) latest_[bindings_.back().name] = bindings_.back().shadowed;
  --open_scopes_;
  start_ = mark.start;
  hidden_end_ = mark.hidden_end;
}

std::uint32_t Scopes::add_slot(Value name) {
  routine_->slot_names.push_back(std::move(name));
  return routine_->slot_names.size() - 1;
}

std::uint32_t Scopes::visible(std::uint32_t name) const {
  std::uint32_t position = name < latest_.size() ? latest_[name] : Binding::kNone;
  while (position >= hidden_start_ && position < hidden_end_) position = bindings_[position].shadowed;
  return position;
}

const Binding* Scopes::find_variable(std::uint32_t name) const {
  const std::uint32_t position = visible(name);
  return position != Binding::kNone && bindings_[position].slot != Binding::kNone ? &bindings_[position] : nullptr;
}

/// The innermost scope's binding of the name, made if need be.
Binding& Scopes::bind(std::uint32_t name) {
  if (name >= latest_.size()) latest_.resize(program_.constants.size(), Binding::kNone);
  if (latest_[name] == Binding::kNone || latest_[name] < start_) {
    bindings_.push_back({.name = name, .level = level_, .shadowed = latest_[name]});
    latest_[name] = bindings_.size() - 1;
  }
  return bindings_[latest_[name]];
}

std::uint32_t Scopes::declare(std::uint32_t name) {
  Binding& binding = bind(name);
  if (binding.slot == Binding::kNone) binding.slot = add_slot(program_.constants[name]);
  binding.is_parameter = true;
  binding.hides_global = true;
  return binding.slot;
}

void Scopes::declare_targets(const Node& target) {
  if (target.kind == Syntax::kTarget) declare(target.index);
  for (const Node& item : target) declare_targets(item);
}

void Scopes::assign(std::uint32_t name, bool conditional) {
  const std::uint32_t known = visible(name);
  const bool has_outer = find_variable(name) != nullptr;
  Binding& binding = bind(name);
  if (binding.slot != Binding::kNone) return;
  binding.slot = add_slot(program_.constants[name]);
  if (has_outer) binding.outer = known;
  binding.hides_global = known == Binding::kNone ? !conditional : bindings_[known].hides_global;
}

void Scopes::scan(const Node& node, bool conditional) {
  switch (node.kind) {
    case Syntax::kName:
      if (visible(node.index) == Binding::kNone) bind(node.index);
      return;
    case Syntax::kTarget:
    case Syntax::kMacro:
      assign(node.index, conditional);
      return;
    case Syntax::kFor:
    case Syntax::kCallBlock:
    case Syntax::kFilterBlock:
    case Syntax::kSetBlock:
      scan(node[0], conditional);
      return;
    case Syntax::kWith:
      for (const Node* value = node.first; value != node.last; value = value->next->next) scan(*value);
      return;
    case Syntax::kBlock:
    case Syntax::kAutoescape:
      return;
    default:
      for (const Node& child : node) scan(child, conditional || node.kind == Syntax::kIf);
  }
}

}  // namespace flowstone::jinja
