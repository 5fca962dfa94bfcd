#include "jinja/library/range.h"

#include "base/error.h"
#include "jinja/library/arguments.h"
#include "jinja/library/sequences.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

struct Progression {
  std::int64_t start;
  std::int64_t stop;
  std::int64_t step;

  // The arithmetic is unsigned, because the distance between any two bounds then fits.
  std::size_t size() const {
    if (step > 0 ? start >= stop : start <= stop) return 0;
    const std::uint64_t distance = static_cast<std::uint64_t>(stop) - static_cast<std::uint64_t>(start);
    const auto stride = static_cast<std::uint64_t>(step);
    return step > 0 ? (distance - 1) / stride + 1 : (-distance - 1) / -stride + 1;
  }
  Value at(std::size_t position) const {
    return static_cast<std::uint64_t>(start) + position * static_cast<std::uint64_t>(step);
  }
};

class RangeIterator final : public Iterator {
 public:
  explicit RangeIterator(Progression numbers) : numbers_(numbers), size_(numbers.size()) {}

  Value next() override { return position_ < size_ ? numbers_.at(position_++) : Value::absent(); }

 private:
  Progression numbers_;
  std::size_t size_;
  std::size_t position_ = 0;
};

class Range final : public Object {
 public:
  explicit Range(Progression numbers) : numbers_(numbers) {}

  std::string_view type_name() const override { return "range"; }
  std::string repr() const override {
    return fmt::format("range({}, {}{})", numbers_.start, numbers_.stop,
                       numbers_.step == 1 ? "" : fmt::format(", {}", numbers_.step));
  }
  std::optional<std::size_t> length() const override { return numbers_.size(); }
  Value iterate() const override { return Value::make<RangeIterator>(numbers_); }
  bool equals(const Value& other) const override {
    const Range* range = other.as<Range>();
    return range != nullptr && equal(identity(), range->identity());
  }
  std::size_t hash() const override { return jinja::hash(identity()); }

  Value item(const Value& key) const override {
    const auto position = position_in(key, numbers_.size());
    return position ? numbers_.at(*position) : Value::absent();
  }

  Value slice(std::int64_t start, std::int64_t stop, std::int64_t step) const override {
    const auto scaled = [this](std::int64_t base, std::int64_t count) {
      const Value distance = jinja::binary(BinaryOp::kMultiply, numbers_.step, count);
      return expect_int(jinja::binary(BinaryOp::kAdd, base, distance), "each bound of a range");
    };
    return Value::make<Range>(
        Progression{scaled(numbers_.start, start), scaled(numbers_.start, stop), scaled(0, step)});
  }

  Value attribute(std::string_view name) const override {
    if (name == "start") return numbers_.start;
    if (name == "stop") return numbers_.stop;
    if (name == "step") return numbers_.step;
    if (name != "index" && name != "count") return Value::absent();
    return get_attribute(Value::tuple(to_values(iterate())), name);
  }

 private:
  /// A value that is equal for ranges that yield the same numbers.
  Value identity() const {
    const std::size_t size = numbers_.size();
    return Value::tuple({size, size > 0 ? numbers_.start : 0, size > 1 ? numbers_.step : 0});
  }

  Progression numbers_;
};

}  // namespace

Value make_range(const Args& args) {
  expect_no_keywords(args, "range");
  const auto [first, second, step] = args.bind("range", {"stop", "end", "step"}, 1);
  constexpr std::string_view kWhat = "each argument of range()";
  const Progression numbers{second.is_absent() ? 0 : expect_int(first, kWhat),
                            expect_int(value_or(second, first), kWhat), int_or(step, 1, kWhat)};
  if (numbers.step == 0) throw compilation_error("range() arg 3 must not be zero");
  if (numbers.size() > kMaxRange) {
    throw compilation_error("Range too big: it has {} items, and the limit is {}", numbers.size(), kMaxRange)
        .hint("Generate a long series in SQL instead.");
  }
  return Value::make<Range>(numbers);
}

}  // namespace flowstone::jinja
