#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "manifest/target.h"

// Typed readers for the keys of a target. A rendered `env_var()` gives text, so flags and numbers may be text too.
namespace flowstone {

/// A setting's value as text. A bool becomes "true" or "false".
std::string text_of(const jinja::Value& value);
std::string text_or(const jinja::Value& value, std::string_view fallback);
bool flag_at(const jinja::Value& settings, std::string_view key, bool fallback = false);
double seconds_at(const jinja::Value& settings, std::string_view key, double fallback);
int integer_at(const jinja::Value& settings, std::string_view key, int fallback, int largest);
jinja::Values list_at(const jinja::Value& settings, std::string_view key);
/// The entries of the mapping under `key`, without those whose value is null.
std::vector<std::pair<std::string, jinja::Value>> entries_at(const jinja::Value& settings, std::string_view key);

/// A copy, at every depth, with `*****` in the place of what looks like a credential.
jinja::Value masked(const jinja::Value& value);

/// Calls `read(target.settings)`, and names the target in its errors.
template <typename Reader>
auto read_target(const Target& target, Reader read) {
  try {
    return read(target.settings);
  } catch (Error& error) {
    error.subject = fmt::format("target {} of profile {}", target.name, target.profile_name);
    throw std::move(error).at(target.place);
  }
}

}  // namespace flowstone
