#include "report/json_text.h"

#include <unistd.h>

#include "base/secrets.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Value;

/// The keys of dbt's schemas are all of this form.
bool is_schema_word(const Value& key) {
  return key.is_string() && key.as_string().find_first_not_of("abcdefghijklmnopqrstuvwxyz_-") == std::string_view::npos;
}

Value scrubbed(const Value& value) {
  if (value.is_string() || value.is_object()) {
    const std::string text = jinja::to_string(value);
    const std::string clean = scrub_secrets(text);
    return clean == text ? value : Value(clean);
  }
  if (!value.is_dict() && !value.is_list_or_tuple()) return value;
  const jinja::DataNesting nesting;
  Value copy = value.is_dict() ? Value::dict() : Value::list();
  if (value.is_dict()) {
    for (const auto& [key, item] : value.as_dict()) {
      copy.as_dict().set_key(is_schema_word(key) ? key : scrubbed(key), scrubbed(item));
    }
  } else {
    for (const Value& item : value.as_list()) copy.as_list().push_back(scrubbed(item));
  }
  return copy;
}

}  // namespace

bool has_secrets() {
  static const bool found = variables_with_prefix(kSecretPrefix).truthy();
  return found;
}

void append_scrubbed_json(std::string& out, const Value& value, const jinja::JsonStyle& style) {
  jinja::append_json(out, has_secrets() ? scrubbed(value) : value, style);
}

Value variables_with_prefix(std::string_view prefix) {
  Value found = Value::dict();
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view variable = *entry;
    if (!variable.starts_with(prefix)) continue;
    variable.remove_prefix(prefix.size());
    const std::size_t equals = variable.find('=');
    found.as_dict().set(variable.substr(0, equals), variable.substr(equals + 1));
  }
  return found;
}

}  // namespace flowstone
