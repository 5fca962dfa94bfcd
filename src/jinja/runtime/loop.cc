#include "jinja/runtime/loop.h"

#include "base/error.h"
#include "jinja/limits.h"
#include "jinja/ops.h"
#include "jinja/runtime/machine.h"

namespace flowstone::jinja {

Loop::Loop(Machine& machine, const Value& iterable, Value filter, Value recurse, std::int64_t depth)
    : machine_(machine),
      iterable_(filter.is_none() ? iterable : Value()),
      recurse_(std::move(recurse)),
      depth_(depth),
      filter_(std::move(filter)),
      cursor_(iterable) {}

Value Loop::pull() const {
  while (true) {
    Value item = cursor_.next();
    if (item.is_absent() || filter_.is_none()) return item;
    const Value filter = filter_;  // The filter may reach this loop and drop it.
    const auto& macro = static_cast<const Macro&>(filter.as_object());
    if (macro.outer->expired) throw compilation_error("This loop belongs to a template that has ended");
    if (machine_.call(macro, {{&item, 1}, {}}).truthy()) return item;
  }
}

const Value& Loop::advance() {
  Value item = upcoming_.is_absent() ? pull() : std::exchange(upcoming_, Value::absent());
  if (item.is_absent()) return upcoming_ = Value::absent();
  ++index_;
  previous_ = std::exchange(current_, std::move(item));
  return current_;
}

const Value& Loop::upcoming() const {
  if (upcoming_.is_absent()) upcoming_ = pull();
  return upcoming_;
}

std::int64_t Loop::total() const {
  if (total_ >= 0) return total_;
  if (const auto known = jinja::length(iterable_)) return total_ = static_cast<std::int64_t>(*known);
  Values rest;
  for (Value item = pull(); !item.is_absent(); item = pull()) {
    check_item_count(rest.size() + 1);
    rest.push_back(std::move(item));
  }
  total_ = index_ + 1 + (upcoming_.is_absent() ? 0 : 1) + static_cast<std::int64_t>(rest.size());
  cursor_ = Cursor(Value::list(std::move(rest)));
  filter_ = {};
  return total_;
}

std::string Loop::repr() const { return fmt::format("<LoopContext {}/{}>", index_ + 1, total()); }

Value Loop::attribute(std::string_view name) const {
  if (name == "last") return upcoming().is_absent();
  if (name == "index") return index_ + 1;
  if (name == "first") return index_ == 0;
  if (name == "index0") return index_;
  if (name == "length") return total();
  if (name == "revindex") return total() - index_;
  if (name == "revindex0") return total() - index_ - 1;
  if (name == "depth") return depth_ + 1;
  if (name == "depth0") return depth_;
  if (name == "previtem") return previous_.is_absent() ? Value::undefined("there is no previous item") : previous_;
  if (name == "nextitem") return upcoming().is_absent() ? Value::undefined("there is no next item") : upcoming_;
  return Value::absent();
}

Method Loop::method(std::string_view name) const {
  return name == "cycle" ? cycle : name == "changed" ? changed : nullptr;
}

Value Loop::cycle(Vm& /*vm*/, const Value& self, const Args& args) {
  Args{{}, args.keywords}.expect_none("cycle");
  if (args.positional.empty()) throw compilation_error("no items for cycling given");
  return args.positional[self.as<Loop>()->index_ % args.positional.size()];
}

Value Loop::changed(Vm& /*vm*/, const Value& self, const Args& args) {
  Args{{}, args.keywords}.expect_none("changed");
  const Value seen = Value::tuple({args.positional.begin(), args.positional.end()});
  return !equal(std::exchange(self.as<Loop>()->last_seen_, seen), seen);
}

Value Loop::call(Vm& vm, const Args& args) {
  if (recurse_.is_none()) throw compilation_error("The loop must have the 'recursive' marker to be called recursively");
  return vm.call(recurse_, {args.bind("loop", {"iterable"})[0], depth_ + 1});
}

}  // namespace flowstone::jinja
