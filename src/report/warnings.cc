#include "report/warnings.h"

#include <algorithm>

#include "base/error.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Value;

constexpr std::string_view kDeprecations = "Deprecations";

const Value& either(const Value& options, std::string_view key, std::string_view old_key) {
  if (options[old_key].is_absent()) return options[key];
  if (options[key].is_absent()) return options[old_key];
  throw runtime_error("Only one of `{}` and `{}` can be specified in warn_error_options.", key, old_key);
}

Strings read_names(const Value& list, std::string_view key) {
  if (list.is_nothing()) return {};
  if (!list.is_list()) {
    throw runtime_error("`{}` in warn_error_options must be a list of event names, not {}.", key, jinja::repr(list));
  }
  Strings names;
  for (const Value& name : list.as_list()) names.push_back(jinja::to_string(name));
  return names;
}

bool has(const Strings& names, std::string_view name) { return std::ranges::find(names, name) != names.end(); }

}  // namespace

WarningPolicy::WarningPolicy(bool all_are_errors, const Value& options) : forced_(all_are_errors) {
  const Value& error = either(options, "error", "include");
  errors_by_default_ = error.is_string() && (error.as_string() == "all" || error.as_string() == "*");
  if (!errors_by_default_) error_ = read_names(error, "error");
  warn_ = read_names(either(options, "warn", "exclude"), "warn");
  silence_ = read_names(options["silence"], "silence");
}

WarningPolicy::Verdict WarningPolicy::judge(std::string_view event_name) const {
  if (forced_) return Verdict::kError;
  // A warning's own name outranks its group.
  for (const std::string_view name : {event_name, event_name.ends_with("Deprecation") ? kDeprecations : event_name}) {
    if (has(warn_, name)) return Verdict::kWarn;
    if (has(silence_, name)) return Verdict::kSilence;
    if (has(error_, name)) return Verdict::kError;
  }
  return errors_by_default_ ? Verdict::kError : Verdict::kWarn;
}

}  // namespace flowstone
