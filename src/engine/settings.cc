#include "engine/settings.h"

#include <cmath>
#include <cstdlib>

#include "base/secrets.h"
#include "base/text.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Value;

const Value& expect_kind(const Value& value, jinja::Kind kind, std::string_view key) {
  if (value.kind() == kind) return value;
  throw runtime_error("`{}` must be {}, but is of type {}.", key, kind == jinja::Kind::kDict ? "a mapping" : "a list",
                      jinja::type_name(value));
}

/// The value as a number; NaN if it is not one.
double number_of(const Value& value) {
  const std::string text = text_of(value);
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return text.empty() || *end != '\0' ? NAN : number;
}

/// A connection string or a URL can hold a password; a file's path is shown as it is.
bool holds_credential(std::string_view text) {
  return (contains(text, "=") && names_credential(text)) || (contains(text, "://") && contains(text, "@"));
}

}  // namespace

std::string text_of(const Value& value) {
  return value.is_bool() ? lower(jinja::to_string(value)) : jinja::to_string(value);
}

std::string text_or(const Value& value, std::string_view fallback) {
  return value.is_nothing() ? std::string(fallback) : text_of(value);
}

bool flag_at(const Value& settings, std::string_view key, bool fallback) {
  const Value& value = settings[key];
  if (value.is_nothing()) return fallback;
  if (!value.is_string()) return value.truthy();
  const std::string word = "|" + lower(trim(value.as_string())) + "|";
  if (contains("|true|yes|on|1|", word)) return true;
  if (contains("|false|no|off|0||", word)) return false;
  throw runtime_error("`{}` must be true or false, but is {}.", key, jinja::repr(value));
}

double seconds_at(const Value& settings, std::string_view key, double fallback) {
  const double seconds = settings[key].is_nothing() ? fallback : number_of(settings[key]);
  if (seconds >= 0) return seconds;
  throw runtime_error("`{}` must be a number of seconds, but is {}.", key, jinja::repr(settings[key]));
}

int integer_at(const Value& settings, std::string_view key, int fallback, int largest) {
  const double number = settings[key].is_nothing() ? fallback : number_of(settings[key]);
  if (number >= 0 && number <= largest && number == std::floor(number)) return static_cast<int>(number);
  throw runtime_error("`{}` must be a whole number from 0 to {}, but is {}.", key, largest, jinja::repr(settings[key]));
}

jinja::Values list_at(const Value& settings, std::string_view key) {
  return settings[key].is_nothing() ? jinja::Values{} : expect_kind(settings[key], jinja::Kind::kList, key).as_list();
}

std::vector<std::pair<std::string, Value>> entries_at(const Value& settings, std::string_view key) {
  std::vector<std::pair<std::string, Value>> entries;
  if (settings[key].is_nothing()) return entries;
  for (const auto& entry : expect_kind(settings[key], jinja::Kind::kDict, key).as_dict()) {
    if (!entry.value.is_none()) entries.emplace_back(text_of(entry.key), entry.value);
  }
  return entries;
}

Value masked(const Value& value) {
  if (value.is_string() && holds_credential(value.as_string())) return kStars;
  if (!value.is_dict() && !value.is_list()) return value.is_absent() ? Value() : value;
  Value out = value.is_dict() ? Value::dict() : Value::list();
  if (value.is_list()) {
    for (const Value& item : value.as_list()) out.as_list().push_back(masked(item));
    return out;
  }
  for (const auto& [key, item] : value.as_dict()) {
    out.as_dict().set_key(key, (item.is_string() || item.is_int() || item.is_float()) && names_credential(text_of(key))
                                   ? Value(kStars)
                                   : masked(item));
  }
  return out;
}

}  // namespace flowstone
