// The `itertools` module. An iterator may outlive the Vm that made it, so none keeps one: `starmap`, and `accumulate`
// with a function, make all their calls at once. Everything else is lazy.
#include <algorithm>
#include <memory>
#include <numeric>

#include "base/error.h"
#include "base/interrupt.h"
#include "jinja/limits.h"
#include "jinja/modules/module.h"
#include "jinja/ops.h"
#include "jinja/vm.h"

namespace flowstone::jinja {
namespace {

using Step = std::function<Value()>;
using Indices = std::vector<std::size_t>;

/// An iterator whose state is in a closure. Once that has given absent, it is not called again.
class Stream final : public Iterator {
 public:
  Stream(std::string_view type, int depth, Step step) : type_(type), depth_(depth), step_(std::move(step)) {
    check_data_depth(depth);
  }

  /// How many streams a call of next() may go through, this one included.
  int depth() const { return depth_; }
  std::string_view type_name() const override { return type_; }
  Value next() override {
    if (ended_) return Value::absent();
    if (running_) throw compilation_error("'{}' is read from while it makes its next item", type_);
    running_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> reset(&running_, [](bool* flag) { *flag = false; });
    Value item = step_();
    ended_ = item.is_absent();
    return item;
  }

 private:
  std::string_view type_;
  int depth_;
  bool running_ = false;
  bool ended_ = false;
  Step step_;
};

/// What a stream reads from. Copies share their position.
class Input {
 public:
  explicit Input(const Value& iterable)
      : iterator_(iterable.as<Stream>() != nullptr ? iterable : make_iterator(iterable)) {}

  Value next() const { return static_cast<Iterator&>(iterator_.as_object()).next(); }
  int depth() const {
    const auto* stream = iterator_.as<Stream>();
    return stream == nullptr ? 0 : stream->depth();
  }

 private:
  Value iterator_;
};

Value stream(std::string_view type, std::span<const Input> inputs, Step step) {
  int depth = 0;
  for (const Input& input : inputs) depth = std::max(depth, input.depth());
  return Value::make<Stream>(type, depth + 1, std::move(step));
}

/// Bounds the items that one call of next() passes over, since the input may be endless.
void check_skipped(std::size_t count, std::string_view function) {
  check_interrupt();
  if (count > kMaxItems) throw compilation_error("{}() passed over more than {} items in a row", function, kMaxItems);
}

std::size_t expect_size(const Value& value, std::string_view what) {
  const std::int64_t size = expect_int(value, what);
  if (size < 0) throw compilation_error("{} must not be negative", what);
  return static_cast<std::size_t>(size);
}

/// The one keyword that a function of any number of iterables takes, or absent.
Value only_keyword(const Args& args, std::string_view function, std::string_view name) {
  return Args{{}, args.keywords}.bind(function, {name}, 0)[0];
}

Value count(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  auto bounds = args.bind("count", {"start", "step"}, 0);
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    if (bounds[i].is_absent()) bounds[i] = i;
    expect_number(bounds[i], i == 0 ? "start" : "step");
  }
  return stream("itertools.count", {}, [next = bounds[0], step = bounds[1]]() mutable {
    return std::exchange(next, binary(BinaryOp::kAdd, next, step));
  });
}

/// The items that have been read from an input, for those who read them again.
struct Recording {
  Input input;
  Values items;

  Value at(std::size_t index) {
    if (index < items.size()) return items[index];
    check_item_count(index);
    Value item = input.next();
    if (!item.is_absent()) items.push_back(item);
    return item;
  }
};

Value cycle(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const Input input(args.bind("cycle", {"iterable"})[0]);
  return stream("itertools.cycle", {&input, 1},
                [seen = Recording{input, {}}, index = std::size_t{0}, whole = false]() mutable {
                  Value item = whole ? Value::absent() : seen.at(index);
                  whole = item.is_absent();
                  if (whole && !seen.items.empty()) item = seen.items[index % seen.items.size()];
                  ++index;
                  return item;
                });
}

Value tee(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [iterable, n] = args.bind("tee", {"iterable", "n"}, 1);
  const std::size_t copies = n.is_absent() ? 2 : expect_size(n, "n");
  check_item_count(copies);
  const auto seen = std::make_shared<Recording>(Recording{Input(iterable), {}});
  Values readers;
  while (readers.size() < copies) {
    readers.push_back(stream("itertools._tee", {&seen->input, 1},
                             [seen, index = std::size_t{0}]() mutable { return seen->at(index++); }));
  }
  return Value::tuple(std::move(readers));
}

Value repeat(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("repeat", {"object", "times"}, 1);
  return stream("itertools.repeat", {}, [item = bound[0], left = int_or(bound[1], "times", INT64_MAX)]() mutable {
    return left <= 0 ? Value::absent() : (--left, item);
  });
}

Value accumulate(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [iterable, func, initial] = args.bind("accumulate", {"iterable", "func", "initial"}, 1);
  if (given(func)) {
    Values totals = to_values(iterable);
    if (given(initial)) totals.insert(totals.begin(), initial);
    for (std::size_t i = 1; i < totals.size(); ++i) totals[i] = vm.call(func, {totals[i - 1], totals[i]});
    return make_iterator(Value::list(std::move(totals)));
  }
  const Input input(iterable);
  return stream("itertools.accumulate", {&input, 1},
                [input, first = Value(initial), total = Value::absent()]() mutable {
                  if (total.is_absent()) return total = given(first) ? first : input.next();
                  const Value item = input.next();
                  return total = item.is_absent() ? item : binary(BinaryOp::kAdd, total, item);
                });
}

Value starmap(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [function, iterable] = args.bind("starmap", {"function", "iterable"});
  Values results = to_values(iterable);
  for (Value& item : results) {
    const Values arguments = to_values(item);
    item = vm.call(function, Args{arguments, {}});
  }
  return make_iterator(Value::list(std::move(results)));
}

Value chain(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  Args{{}, args.keywords}.expect_none("chain");
  const std::vector<Input> inputs(args.positional.begin(), args.positional.end());
  return stream("itertools.chain", inputs, [inputs, current = std::size_t{0}]() mutable {
    for (; current < inputs.size(); ++current) {
      if (Value item = inputs[current].next(); !item.is_absent()) return item;
    }
    return Value::absent();
  });
}

Value compress(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto both = args.bind("compress", {"data", "selectors"});
  const std::vector<Input> inputs(both.begin(), both.end());
  return stream("itertools.compress", inputs, [inputs] {
    for (std::size_t skipped = 0;; check_skipped(++skipped, "compress")) {
      Value item = inputs[0].next();
      const Value selector = item.is_absent() ? item : inputs[1].next();
      if (selector.is_absent()) return Value::absent();
      if (selector.truthy()) return item;
    }
  });
}

Value islice(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  auto [iterable, start, stop, step] = args.bind("islice", {"iterable", "start", "stop", "step"}, 2);
  if (stop.is_absent()) std::swap(start, stop);
  const std::size_t first = given(start) ? expect_size(start, "start") : 0;
  const std::size_t end = given(stop) ? expect_size(stop, "stop") : SIZE_MAX;
  const std::size_t stride = given(step) ? expect_size(step, "step") : 1;
  if (stride == 0) throw compilation_error("Step for islice() must be a positive integer or None.");
  const Input input(iterable);
  return stream("itertools.islice", {&input, 1}, [input, end, stride, wanted = first, read = std::size_t{0}]() mutable {
    for (std::size_t skipped = 0; read < wanted; ++read) {
      check_skipped(++skipped, "islice");
      if (input.next().is_absent()) return Value::absent();
    }
    if (read++ >= end) return Value::absent();
    wanted = std::min(wanted + stride, end);
    return input.next();
  });
}

Value zip_longest(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const Value fill = only_keyword(args, "zip_longest", "fillvalue");
  const std::vector<Input> inputs(args.positional.begin(), args.positional.end());
  return stream("itertools.zip_longest", inputs, [inputs, fill = fill.is_absent() ? Value() : fill] {
    Values row;
    bool any = false;
    for (const Input& input : inputs) {
      const Value item = input.next();
      any = any || !item.is_absent();
      row.push_back(item.is_absent() ? fill : item);
    }
    return any ? Value::tuple(std::move(row)) : Value::absent();
  });
}

/// Yields tuples of the items of `pool` that the first `width` indices point to, until `advance` returns false.
Value selections(std::string_view type, Values pool, std::size_t width, Indices indices,
                 std::function<bool(Indices&)> advance) {
  return stream(type, {},
                [pool = std::move(pool), width, indices = std::move(indices), advance = std::move(advance),
                 started = false]() mutable {
                  if (std::exchange(started, true) && !advance(indices)) return Value::absent();
                  Values row;
                  row.reserve(width);
                  for (std::size_t i = 0; i < width; ++i) row.push_back(pool[indices[i]]);
                  return Value::tuple(std::move(row));
                });
}

Value nothing(std::string_view type) { return stream(type, {}, Value::absent); }

Indices first_indices(std::size_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

Value product(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const Value repeats = only_keyword(args, "product", "repeat");
  const std::size_t width =
      saturating_product(args.positional.size(), repeats.is_absent() ? 1 : expect_size(repeats, "repeat"));
  check_item_count(width);
  // All the iterables lie in one pool, where each starts at its edge and ends at the next.
  Values pool;
  Indices edges = {0};
  for (const Value& iterable : args.positional) {
    const Values items = to_values(iterable);
    check_item_count(pool.size() + items.size());
    pool.insert(pool.end(), items.begin(), items.end());
    edges.push_back(pool.size());
  }
  if (width != 0 && std::ranges::adjacent_find(edges) != edges.end()) return nothing("itertools.product");
  Indices start(width);
  for (std::size_t i = 0; i < width; ++i) start[i] = edges[i % args.positional.size()];
  return selections("itertools.product", std::move(pool), width, std::move(start), [edges](Indices& indices) {
    for (std::size_t i = indices.size(); i-- > 0;) {
      const std::size_t source = i % (edges.size() - 1);
      if (++indices[i] < edges[source + 1]) return true;
      indices[i] = edges[source];
    }
    return false;
  });
}

Value permutations(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [iterable, r] = args.bind("permutations", {"iterable", "r"}, 1);
  const Values pool = to_values(iterable);
  const std::size_t width = given(r) ? expect_size(r, "r") : pool.size();
  if (width > pool.size()) return nothing("itertools.permutations");
  return selections("itertools.permutations", pool, width, first_indices(pool.size()), [width](Indices& indices) {
    if (width == 0) return false;
    // The unused indices stay in ascending order, so while one is greater than the last in use, a swap is enough.
    const auto unused = indices.begin() + static_cast<std::ptrdiff_t>(width);
    if (const auto greater = std::upper_bound(unused, indices.end(), *(unused - 1)); greater != indices.end()) {
      std::iter_swap(unused - 1, greater);
      return true;
    }
    std::reverse(unused, indices.end());
    return std::next_permutation(indices.begin(), indices.end());
  });
}

/// `kGap` is the least difference between one index and the next: 0 lets an item be taken again.
template <std::size_t kGap>
Value combinations(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const std::string_view type = kGap == 0 ? "itertools.combinations_with_replacement" : "itertools.combinations";
  const auto [iterable, r] = args.bind(type, {"iterable", "r"});
  const Values pool = to_values(iterable);
  const std::size_t width = expect_size(r, "r");
  if (width != 0 && (width - 1) * kGap >= pool.size()) return nothing(type);
  check_item_count(width);
  return selections(type, pool, width, kGap == 0 ? Indices(width) : first_indices(width),
                    [size = pool.size()](Indices& indices) {
                      for (std::size_t i = indices.size(); i-- > 0;) {
                        if (indices[i] + 1 + (indices.size() - 1 - i) * kGap == size) continue;
                        ++indices[i];
                        while (++i < indices.size()) indices[i] = indices[i - 1] + kGap;
                        return true;
                      }
                      return false;
                    });
}

}  // namespace

const ModuleSpec& itertools_module() {
  static constexpr NamedMethod kFunctions[] = {
      {"count", count},
      {"cycle", cycle},
      {"repeat", repeat},
      {"accumulate", accumulate},
      {"chain", chain},
      {"compress", compress},
      {"islice", islice},
      {"starmap", starmap},
      {"tee", tee},
      {"zip_longest", zip_longest},
      {"product", product},
      {"permutations", permutations},
      {"combinations", combinations<1>},
      {"combinations_with_replacement", combinations<0>},
  };
  static constexpr ModuleSpec kSpec{"itertools", kFunctions, {}};
  return kSpec;
}

}  // namespace flowstone::jinja
