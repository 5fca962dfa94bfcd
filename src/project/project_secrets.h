#pragma once

#include <string_view>

#include "manifest/manifest.h"
#include "yaml/yaml.h"

// What base/secrets.h has to know of a project.
namespace flowstone {

/// Makes a secret of the password that this config holds, if it holds one.
void note_password(std::string_view key, const Value& value);
/// Likewise for the connection strings in a target's `path` and `attach`, which DuckDB's errors quote.
void note_passwords_in_paths(const Value& target);
/// Likewise for those that a template spells out for `connection_overrides`, also if this target uses another.
void note_passwords_in_code(const Manifest& manifest);

/// Makes public the names that a target's own text gives to the database and the schema.
void note_public_names(const YamlNode& unrendered_output);
/// Makes public the ids and paths of the nodes, and the names of relations that their files spell out.
void note_public_names(const Manifest& manifest);

}  // namespace flowstone
