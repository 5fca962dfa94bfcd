#pragma once

#include <string>
#include <string_view>

#include "engine/connection.h"

namespace flowstone::clickhouse {

/// Reads a reply in kReplyFormat, with the types that dbt's driver gives. `zone` is the session's time zone.
/// A cell that does not read as its type stays text.
QueryResult read_table(std::string_view reply, const std::string& zone);
/// Reads a reply in a format that the statement chose itself: one row for each line, in the column `result`.
QueryResult read_lines(std::string_view reply);

/// Writes a row of `Nullable(String)` cells in kDataFormat.
void encode_row(std::string& out, TextRow row);

}  // namespace flowstone::clickhouse
