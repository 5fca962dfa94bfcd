#pragma once

#include <string>
#include <string_view>

namespace flowstone::clickhouse {

/// A reply format into which the server writes lines of progress while it works, so that no proxy finds the connection
/// idle. Unlike progress headers, those lines fill no buffer, and a read-only user can ask for them.
inline constexpr std::string_view kProgressFormat = "JSONCompactStringsEachRowWithProgress";

/// Converts a reply from kProgressFormat to kReplyFormat. Throws if the reply holds an error.
std::string from_progress_format(std::string_view reply);

}  // namespace flowstone::clickhouse
