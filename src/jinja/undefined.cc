#include "jinja/undefined.h"

namespace flowstone::jinja {
namespace {

thread_local bool lenient_now = false;

/// The last quoted part of an undefined value's reason, or None.
Value missing_name(std::string_view reason) {
  const std::size_t end = reason.rfind('\'');
  const std::size_t begin = end == std::string_view::npos ? end : reason.substr(0, end).rfind('\'');
  return begin == std::string_view::npos ? Value() : reason.substr(begin + 1, end - begin - 1);
}

}  // namespace

Value undefined_name(std::string_view name) {
  return Value::undefined(std::string("'").append(name) + "' is undefined");
}

Leniency::Leniency(bool lenient) : was_on_(std::exchange(lenient_now, lenient)) {}

Leniency::~Leniency() { lenient_now = was_on_; }

bool Leniency::is_on() { return lenient_now; }

Value absorbed_attribute(const Value& undefined, std::string_view name) {
  return name == "name" ? missing_name(undefined.as_string()) : undefined_name(name);
}

}  // namespace flowstone::jinja
