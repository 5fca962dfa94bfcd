#pragma once

#include <string_view>

#include "base/error.h"
#include "base/text.h"

// What both ClickHouse's engine and the code for its materialized views must know of the server.
namespace flowstone {

inline constexpr int kSupportIsDisabled = 344;
inline constexpr int kAccessDenied = 497;
/// At 0, joins run in the order in which they are written.
inline constexpr std::string_view kJoinOrder = "query_plan_optimize_join_order_limit";

/// Whether the server itself turned the statement down, as opposed to a connection that broke.
inline bool is_refusal(const Error& error) {
  return error.kind == ErrorKind::kDatabase && contains(error.cause, "Code: ");
}

/// Whether the server reported this error code.
inline bool has_code(const Error& error, int code) {
  return error.kind == ErrorKind::kDatabase && contains(error.cause, fmt::format("Code: {}.", code));
}

}  // namespace flowstone
