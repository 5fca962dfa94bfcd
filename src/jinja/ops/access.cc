#include <algorithm>
#include <limits>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/builtins.h"
#include "jinja/enum_text.h"
#include "jinja/library/bytes.h"
#include "jinja/library/markup.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

class BoundMethod final : public Object {
 public:
  BoundMethod(Value self, Method method, Value name)
      : self_(std::move(self)), method_(method), name_(std::move(name)) {}

  std::string_view type_name() const override { return "builtin_function_or_method"; }
  std::string repr() const override {
    return fmt::format("<built-in method {} of {} object>", name_.as_string(), jinja::type_name(self_));
  }
  bool callable() const override { return true; }
  Value call(Vm& vm, const Args& args) override { return method_(vm, self_, args); }

 private:
  Value self_;
  Method method_;
  Value name_;
};

/// A string indexed by code point.
class Characters {
 public:
  explicit Characters(const Value& string) : text_(string.as_string()), starts_(string.as_text().starts()) {}

  std::size_t size() const { return starts_.empty() ? text_.size() : starts_.size() - 1; }
  std::string_view run(std::size_t first, std::size_t count) const {
    if (starts_.empty()) return text_.substr(first, count);
    return text_.substr(starts_[first], starts_[first + count] - starts_[first]);
  }

 private:
  std::string_view text_;
  const Text::Offsets& starts_;
};

std::optional<std::size_t> position_in(std::size_t size, std::int64_t index) {
  const std::size_t position = static_cast<std::size_t>(index) + (index < 0 ? size : 0);
  return position < size ? std::optional(position) : std::nullopt;
}

Value dict_item(const Dict& dict, const Value& key) {
  if (key.kind() > Kind::kString) {
    try {
      hash(key);
    } catch (const Error&) {
      return Value::absent();  // To Jinja a key that cannot be hashed is just not there.
    }
  }
  const Value* found = dict.find_key(key);
  return found != nullptr ? *found : Value::absent();
}

Value item_of(const Value& value, const Value& key) {
  if (value.is_dict()) return dict_item(value.as_dict(), key);
  if (value.is_object()) return value.as_object().item(key);
  if (!key.is_int() && !key.is_bool()) return Value::absent();
  if (value.is_list_or_tuple()) {
    if (const auto at = position_in(value.as_list().size(), key.as_int())) return value.as_list()[*at];
  } else if (value.is_string()) {
    const Characters characters(value);
    if (const auto at = position_in(characters.size(), key.as_int())) return text_like(value, characters.run(*at, 1));
  }
  return Value::absent();
}

/// Python's integers and floats are also complex numbers, and its integers also fractions.
Value number_attribute(const Value& number, std::string_view name) {
  if (name == "real" || (name == "numerator" && !number.is_float())) return number.is_bool() ? number.as_int() : number;
  if (name == "imag") return number.is_float() ? Value(0.0) : Value(0);
  return name == "denominator" && !number.is_float() ? 1 : Value::absent();
}

Value attribute_of(const Value& value, const Value& name) {
  if (const Method method = method_of(value, name.as_string())) return Value::make<BoundMethod>(value, method, name);
  if (value.is_markup()) return markup_method(value, name.as_string());
  if (value.is_string() && name.as_string() == "value" && is_enum_text(value)) return value.as_string();
  Value found = value.is_object() ? value.as_object().attribute(name.as_string()) : Value::absent();
  if (!found.is_absent() || !(value.is_float() || value.is_bool() || is_integer(value))) return found;
  return number_attribute(value, name.as_string());
}

Value missing(const Value& value, const Value& key) {
  const std::string owner = value.is_none() ? "None" : std::string(type_name(value)) + " object";
  if (key.is_string()) return Value::undefined(fmt::format("'{}' has no attribute '{}'", owner, key.as_string()));
  return Value::undefined(fmt::format("{} has no element {}", owner, repr(key)));
}

std::int64_t slice_index(const Value& index) {
  constexpr std::int64_t kFar = std::numeric_limits<std::int64_t>::max() / 2;
  if (index.is_int() || index.is_bool()) return std::clamp(index.as_int(), -kFar, kFar);
  if (is_integer(index)) return less(index, 0) ? -kFar : kFar;
  expect_defined(index);
  throw compilation_error("slice indices must be integers or None, not '{}'", type_name(index));
}

/// The positions that a slice picks from a sequence.
struct Stride {
  Stride(std::size_t length, const Value& start, const Value& stop, const Value& by)
      : step(by.is_none() ? 1 : slice_index(by)) {
    if (step == 0) throw compilation_error("slice step cannot be zero");
    const auto size = static_cast<std::int64_t>(length);
    const std::int64_t low = step > 0 ? 0 : -1;
    const std::int64_t high = size + low;
    const auto bound = [&](const Value& given, std::int64_t otherwise) {
      if (given.is_none()) return otherwise;
      const std::int64_t index = slice_index(given);
      return std::clamp(index < 0 ? index + size : index, low, high);
    };
    first = bound(start, step > 0 ? low : high);
    end = bound(stop, step > 0 ? high : low);
    const std::int64_t distance = (end - first) * (step > 0 ? 1 : -1);
    count = distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0;
  }

  std::size_t operator[](std::int64_t i) const { return first + i * step; }

  std::int64_t step;
  std::int64_t first = 0;
  std::int64_t end = 0;
  std::int64_t count = 0;
};

Value slice_text(const Characters& characters, const Stride& stride) {
  if (stride.step == 1) return characters.run(stride.first, stride.count);
  std::string text;
  for (std::int64_t i = 0; i < stride.count; ++i) text += characters.run(stride[i], 1);
  return text;
}

Values slice_items(const Values& items, const Stride& stride) {
  Values picked;
  picked.reserve(stride.count);
  for (std::int64_t i = 0; i < stride.count; ++i) picked.push_back(items[stride[i]]);
  return picked;
}

}  // namespace

Method method_of(const Value& value, std::string_view name) {
  if (value.is_markup()) return nullptr;
  return value.is_object() ? value.as_object().method(name) : find_builtin_method(value, name);
}

Value get_member(const Value& value, const Value& name) {
  expect_defined(value);
  Value found = attribute_of(value, name);
  if (found.is_absent()) found = item_of(value, name);
  if (found.is_absent()) return missing(value, name);
  return found;
}

Value get_attribute(const Value& value, std::string_view name) { return get_member(value, name); }

Value get_item(const Value& value, const Value& key) {
  expect_defined(value);
  Value found = item_of(value, key);
  if (found.is_absent() && key.is_string()) found = attribute_of(value, key);
  if (found.is_absent()) return missing(value, key);
  return found;
}

Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step) {
  expect_defined(value);
  if (value.is_string()) {
    const Characters characters(value);
    return slice_text(characters, {characters.size(), start, stop, step}).marked(value.is_markup());
  }
  if (value.is_list_or_tuple()) {
    Values items = slice_items(value.as_list(), {value.as_list().size(), start, stop, step});
    return value.is_list() ? Value::list(std::move(items)) : Value::tuple(std::move(items));
  }
  if (const auto* bytes = value.as<Bytes>()) {
    const Stride stride(bytes->data().size(), start, stop, step);
    std::string picked;
    for (std::int64_t i = 0; i < stride.count; ++i) picked += bytes->data()[stride[i]];
    return Value::make<Bytes>(std::move(picked));
  }
  // An object is a sequence if it has a length and its items have positions.
  const std::optional<std::size_t> size = value.is_object() ? length(value) : std::nullopt;
  if (!size || (*size > 0 && value.as_object().item(0).is_absent())) {
    throw compilation_error("'{}' object cannot be sliced", type_name(value));
  }
  const Stride stride(*size, start, stop, step);
  if (Value own = value.as_object().slice(stride.first, stride.end, stride.step); !own.is_absent()) return own;
  Values items;
  for (std::int64_t i = 0; i < stride.count; ++i) items.push_back(get_item(value, stride[i]));
  return value.as_object().iterate().is_tuple() ? Value::tuple(std::move(items)) : Value::list(std::move(items));
}

}  // namespace flowstone::jinja
