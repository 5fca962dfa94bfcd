#include "jinja/library/sequences.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "base/error.h"
#include "base/interrupt.h"
#include "jinja/bigint.h"
#include "jinja/library/arguments.h"
#include "jinja/library/set.h"
#include "jinja/library/strings.h"
#include "jinja/library/unicode.h"
#include "jinja/ops.h"
#include "jinja/undefined.h"

namespace flowstone::jinja {
namespace {

class Generator final : public Iterator {
 public:
  explicit Generator(std::function<Value()> step) : step_(std::move(step)) {}

  Value next() override {
    if (!step_) return Value::absent();
    // The step is held here, so that a generator which reads itself finds itself finished.
    std::function<Value()> step = std::exchange(step_, nullptr);
    Value item = step();
    if (!item.is_absent()) step_ = std::move(step);
    return item;
  }

 private:
  std::function<Value()> step_;
};

using Order = std::vector<std::size_t>;

/// A merge sort, since the standard sorts are undefined for a comparison that is no strict weak order.
void sort_order(Order& order, const Values& keys) {
  Order merged(order.size());
  for (std::size_t width = 1; width < order.size(); width *= 2) {
    check_interrupt();
    for (std::size_t start = 0; start < order.size(); start += 2 * width) {
      const std::size_t middle = std::min(start + width, order.size());
      const std::size_t end = std::min(middle + width, order.size());
      for (std::size_t left = start, right = middle, to = start; to < end; ++to) {
        const bool take_right = left == middle || (right < end && less(keys[order[right]], keys[order[left]]));
        merged[to] = order[take_right ? right++ : left++];
      }
    }
    order.swap(merged);
  }
}

}  // namespace

Value make_generator(std::function<Value()> step) { return Value::make<Generator>(std::move(step)); }

Value mapping_entry(const Value& mapping, const Value& key) {
  if (absorbs(mapping)) return mapping;
  if (mapping.is_object()) return mapping.as_object().item(key);
  const Value* found = mapping.is_dict() ? mapping.as_dict().find_key(key) : nullptr;
  return found != nullptr ? *found : Value::absent();
}

Values mapping_items(const Value& mapping) {
  if (absorbs(mapping)) return {};
  expect_defined(mapping);
  if (!is_mapping(mapping))
    throw compilation_error("Can only get item pairs from a mapping, not '{}'", type_name(mapping));
  const Value dict = mapping.is_dict() ? mapping : to_dict(mapping);
  Values items;
  items.reserve(dict.as_dict().size());
  for (const auto& [key, value] : dict.as_dict()) items.push_back(Value::tuple({key, value}));
  return items;
}

std::optional<std::size_t> position_in(const Value& index, std::size_t size) {
  if (!index.is_int() && !index.is_bool()) return std::nullopt;
  const std::size_t position = static_cast<std::size_t>(index.as_int()) + (index.as_int() < 0 ? size : 0);
  return position < size ? std::optional(position) : std::nullopt;
}

std::size_t random_below(std::size_t size) {
  thread_local std::mt19937_64 engine{std::random_device{}()};
  return std::uniform_int_distribution<std::size_t>(0, size - 1)(engine);
}

bool is_sequence(const Value& value) {
  if (!value.is_object()) return value.kind() >= Kind::kUndefined;
  return value.as_object().length().has_value() && value.as<Collection>() == nullptr;
}

Picker::Picker(const Value& attribute, Value fallback) : fallback_(std::move(fallback)) {
  if (!attribute.is_string()) {
    if (is_given(attribute)) path_.push_back(attribute);
    return;
  }
  for (const std::string_view step : split_text(attribute.as_string(), ".")) {
    const bool index = unicode::consists_of(step, [](char32_t code) { return code >= '0' && code <= '9'; });
    path_.push_back(index ? parse_integer(step, 10) : step);
  }
}

Value Picker::pick(Value item) const {
  for (const Value& step : path_) {
    if (!absorbs(item)) item = get_item(item, step);
    if (item.is_undefined() && is_given(fallback_)) item = fallback_;
  }
  return item;
}

Value Picker::key(const Value& item, bool case_sensitive) const {
  Value picked = pick(item);
  if (case_sensitive || !picked.is_string()) return picked;
  return unicode::change_case(picked.as_string(), unicode::Case::kLower);
}

Values sort_by_keys(const Values& items, const Values& keys, bool reverse) {
  Order order(items.size());
  std::iota(order.begin(), order.end(), 0);
  // Reversed before and after, so that equal items keep their order.
  if (reverse) std::ranges::reverse(order);
  sort_order(order, keys);
  if (reverse) std::ranges::reverse(order);
  Values sorted;
  sorted.reserve(items.size());
  for (const std::size_t position : order) sorted.push_back(items[position]);
  return sorted;
}

}  // namespace flowstone::jinja
