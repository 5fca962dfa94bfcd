#pragma once

#include <string_view>

#include "manifest/manifest.h"
#include "yaml/yaml.h"

// Tells base/secrets.h which passwords and which public names a project has.
namespace flowstone {

/// Adds the password in this config to the secrets, if the config holds one.
void note_password(std::string_view key, const Value& value);
/// Adds to the secrets the passwords of the connection strings in a target's `path` and `attach`. DuckDB's errors quote
/// those strings.
void note_passwords_in_paths(const Value& target);
/// Adds to the secrets the passwords that templates spell out for `connection_overrides`, including those for other
/// targets.
void note_passwords_in_code(const Manifest& manifest);

/// Records the database and schema that a target spells out as public names, which artifacts keep whole.
void note_public_names(const YamlNode& unrendered_output);
/// Records as public names the ids and paths of the nodes, and the names of relations that their files spell out.
void note_public_names(const Manifest& manifest);

}  // namespace flowstone
