#pragma once

#include <string_view>

#include "base/error.h"

namespace flowstone::clickhouse {

/// Recent servers fail a `KILL QUERY` that matches nothing, as when the statement has just ended or not yet begun.
inline constexpr int kNothingToKill = 785;

/// The number of `Code: N.` at the start of a message of ClickHouse's; 0 for any other message.
int error_code(std::string_view message);

/// Rewrites an error from ClickHouse for the user, and leaves any other error as it is. `statement` is a view into
/// `sql`.
void explain(Error& error, std::string_view statement, std::string_view sql, int preamble_size = 0);

}  // namespace flowstone::clickhouse
