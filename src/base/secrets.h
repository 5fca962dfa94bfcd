#pragma once

#include <string>
#include <string_view>

namespace flowstone {

inline constexpr std::string_view kSecretPrefix = "DBT_ENV_SECRET";

/// Replaces the value of each `DBT_ENV_SECRET*` variable with `*****`, also where it is escaped for SQL or JSON.
/// All that goes to the terminal, a log or an artifact passes through here.
std::string scrub_secrets(std::string_view text);

}  // namespace flowstone
