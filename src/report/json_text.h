#pragma once

#include <string>

#include "manifest/node_json.h"

namespace flowstone {

/// Whether the environment has any.
bool has_secrets();

/// Appends JSON with no secret in it. Strings are scrubbed one by one, so that a secret such as `1` or `name` cannot
/// break the syntax or the schema.
void append_scrubbed_json(std::string& out, const jinja::Value& value, const jinja::JsonStyle& style = kArtifactStyle);

/// A dict of the environment variables that have this prefix, under their names without it.
jinja::Value variables_with_prefix(std::string_view prefix);

}  // namespace flowstone
