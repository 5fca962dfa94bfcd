#pragma once

#include <string>
#include <string_view>

#include "base/source.h"

// The secrets are the values of the `DBT_ENV_SECRET*` variables, and the passwords that configs hold. Each is also
// found where it is escaped for SQL or JSON. Any thread may call these functions.
namespace flowstone {

inline constexpr std::string_view kSecretPrefix = "DBT_ENV_SECRET";
inline constexpr std::string_view kStars = "*****";

bool has_secrets();
/// Adds a password from a config to the secrets that are scrubbed.
void add_password(std::string_view password);
/// Records a name that the project's files spell out, so that scrub_data() leaves it whole in artifacts.
void add_public_name(std::string_view name);

/// Replaces each secret with stars. Every message for the terminal or a log passes through here.
std::string scrub_secrets(std::string_view text);
/// Replaces secrets with stars in text that programs read back, such as code or the name of a schema. A secret that is
/// also a word of a public name is kept, because stars there would break the name and reveal the secret. A secret that
/// is very short, or is a part of such a word, is replaced only where it stands as a word of its own.
std::string scrub_data(std::string_view text);

/// Whether the place is in profiles.yml. Any line of that file may hold a password, so no message quotes it.
bool is_in_profiles(const Place& place);
/// Whether a key of a profile, or of a connection string, may have a credential as its value.
bool names_credential(std::string_view key);
/// Replaces the user, the password and the query of the URL in this text with stars, if the text has a URL.
std::string without_credentials(std::string_view text);
/// Replaces all that looks like a credential with stars, in one line of a file. The file need not parse.
std::string without_credentials_in_line(std::string_view line);

}  // namespace flowstone
