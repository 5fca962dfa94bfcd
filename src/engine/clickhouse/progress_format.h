#pragma once

#include <string>
#include <string_view>

namespace flowstone::clickhouse {

/// The server writes a line of progress into such a reply while it works, so no proxy finds the connection idle. Unlike
/// headers, those lines fill no buffer, and a read-only user can ask for them.
inline constexpr std::string_view kProgressFormat = "JSONCompactStringsEachRowWithProgress";

/// The same reply in kReplyFormat. Throws if it holds an error.
std::string from_progress_format(std::string_view reply);

}  // namespace flowstone::clickhouse
