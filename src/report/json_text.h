#pragma once

#include <string>
#include <string_view>

#include "manifest/node_json.h"

namespace flowstone {

/// A copy with no secret in it. Ids, paths, times, and the keys and fixed words of dbt's schemas cannot come from a
/// secret, and are left whole even where they spell one. `key` is the one that the value stands under.
jinja::Value scrubbed(const jinja::Value& value, std::string_view key = "");

/// Appends the JSON of scrubbed(value).
void append_scrubbed_json(std::string& out, const jinja::Value& value, const jinja::JsonStyle& style = kArtifactStyle);

/// A dict of the environment variables that have this prefix, under their names without it.
jinja::Value variables_with_prefix(std::string_view prefix);

}  // namespace flowstone
