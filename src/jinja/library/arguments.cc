#include "jinja/library/arguments.h"

#include <algorithm>

#include "jinja/ops.h"

namespace flowstone::jinja {

std::int64_t int_or(const Value& argument, std::int64_t fallback, std::string_view what) {
  return argument.is_absent() ? fallback : expect_int(argument, what);
}

std::size_t size_or(const Value& argument, std::size_t fallback, std::string_view what) {
  return argument.is_absent() ? fallback : std::max<std::int64_t>(expect_int(argument, what), 0);
}

std::string_view text_or(const Value& argument, std::string_view fallback, std::string_view what) {
  return argument.is_absent() ? fallback : expect_string(argument, what);
}

std::size_t bound_or(const Value& argument, std::size_t fallback, std::size_t size) {
  if (!is_given(argument)) return fallback;
  const std::int64_t bound = expect_int(argument, "an index");
  return bound >= 0 ? bound : std::max<std::int64_t>(bound + static_cast<std::int64_t>(size), 0);
}

void expect_no_keywords(const Args& args, std::string_view function) { Args{{}, args.keywords}.expect_none(function); }

Value keywords_of(const Args& args) {
  Value made = Value::dict();
  for (const Keyword& keyword : args.keywords) made.as_dict().set_key(keyword.name, keyword.value);
  return made;
}

}  // namespace flowstone::jinja
