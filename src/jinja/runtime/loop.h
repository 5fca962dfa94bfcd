#pragma once

#include "jinja/ops/cursor.h"

namespace flowstone::jinja {

class Machine;

/// The state of a `for` loop, which templates see as `loop`.
class Loop final : public Object {
 public:
  /// `filter` is None or a macro that tests an item. `recurse` is None or one that takes an iterable and a depth.
  Loop(Machine& machine, const Value& iterable, Value filter, Value recurse, std::int64_t depth);

  /// Moves to the next item and returns it; absent at the end.
  const Value& advance();

  std::string_view type_name() const override { return "LoopContext"; }
  std::string repr() const override;
  bool truthy() const override { return true; }
  Method method(std::string_view name) const override;
  Value attribute(std::string_view name) const override;
  bool callable() const override { return true; }
  Value call(Vm& vm, const Args& args) override;
  std::optional<std::size_t> length() const override { return total(); }

 private:
  Value pull() const;
  const Value& upcoming() const;
  std::int64_t total() const;
  static Value cycle(Vm& vm, const Value& self, const Args& args);
  static Value changed(Vm& vm, const Value& self, const Args& args);

  Machine& machine_;  ///< Used only for the filter, and only while the filter's variables have not expired.
  Value iterable_;
  Value recurse_;
  std::int64_t depth_;
  std::int64_t index_ = -1;
  Value previous_ = Value::absent();
  Value current_ = Value::absent();
  Value last_seen_;

  // These members are mutable because looking ahead, as `loop.last` does, changes them.
  mutable Value filter_;
  mutable Cursor cursor_;
  mutable Value upcoming_ = Value::absent();
  mutable std::int64_t total_ = -1;
};

}  // namespace flowstone::jinja
