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
/// Makes a secret of a password that a config holds.
void add_password(std::string_view password);
/// Says that the project's files spell out this name, and that artifacts need it whole.
void add_public_name(std::string_view name);

/// Replaces each secret with stars. Every message for the terminal or a log passes through here.
std::string scrub_secrets(std::string_view text);
/// The same for text that programs read back, such as code or the name of a schema. A secret that is also a word of a
/// public name stays, since stars there would break the name and give the secret away. One that is very short, or part
/// of such a word, is replaced only where it stands as a word of its own.
std::string scrub_data(std::string_view text);

/// Any line of profiles.yml may be a password or a part of one, so no message quotes that file.
bool is_in_profiles(const Place& place);
/// Whether a key of a profile, or of a connection string, may have a credential as its value.
bool names_credential(std::string_view key);
/// With stars for the user, the password and the query of the URL in this text, if it has one.
std::string without_credentials(std::string_view text);
/// A line of a file that may not even parse, with stars for all that looks like a credential.
std::string without_credentials_in_line(std::string_view line);

}  // namespace flowstone
