#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/limits.h"
#include "jinja/ops.h"
#include "jinja/undefined.h"

namespace flowstone::jinja {
namespace {

[[noreturn]] void refuse(const Value& value, std::string_view what, std::string_view wanted) {
  expect_defined(value);
  throw compilation_error("{} must be {}, not '{}'", what, wanted, type_name(value));
}

}  // namespace

Value to_dict(const Value& value) {
  Value made = Value::dict();
  if (absorbs(value)) return made;
  expect_defined(value);
  if (value.is_dict()) {
    made.as_dict().update(value.as_dict());
    return made;
  }
  const Value keys = value.is_object() ? value.as_object().keys() : Value::absent();
  for (const Value& item : to_values(keys.is_absent() ? value : keys)) {
    if (!keys.is_absent()) {
      Value entry = value.as_object().item(item);
      if (!entry.is_absent()) made.as_dict().set_key(item, std::move(entry));
      continue;
    }
    const Values pair = to_values(item);
    if (pair.size() != 2) {
      throw compilation_error("dictionary update sequence element has length {}; 2 is required", pair.size());
    }
    made.as_dict().set_key(pair[0], pair[1]);
  }
  return made;
}

Value deep_copy(const Value& value) {
  if (!value.is_list_or_tuple() && !value.is_dict()) return value;
  const DataNesting nesting;
  if (value.is_dict()) {
    Value copy = Value::dict();
    copy.as_dict().update(value.as_dict());
    copy.as_dict().change_values([](Value& item) {
      if (item.is_list_or_tuple() || item.is_dict()) item = deep_copy(item);
    });
    return copy;
  }
  Values items;
  items.reserve(value.as_list().size());
  for (const Value& item : value.as_list()) items.push_back(deep_copy(item));
  return value.is_list() ? Value::list(std::move(items)) : Value::tuple(std::move(items));
}

std::int64_t expect_int(const Value& value, std::string_view what) {
  if (value.is_int() || value.is_bool()) return value.as_int();
  if (is_integer(value)) throw compilation_error("{} is too large: it must fit in 64 bits", what);
  refuse(value, what, "an integer");
}

double expect_number(const Value& value, std::string_view what) {
  if (value.is_float()) return value.as_float();
  if (value.is_int() || value.is_bool()) return static_cast<double>(value.as_int());
  if (const auto number = value.is_object() ? value.as_object().to_float() : std::nullopt) return *number;
  refuse(value, what, "a number");
}

std::string_view expect_string(const Value& value, std::string_view what) {
  if (value.is_string()) return value.as_string();
  refuse(value, what, "a string");
}

void expect_defined(const Value& value) {
  if (value.is_undefined()) throw compilation_error("{}", value.as_string());
}

}  // namespace flowstone::jinja
