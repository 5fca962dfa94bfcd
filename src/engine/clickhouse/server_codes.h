#pragma once

#include <string_view>

#include "base/error.h"
#include "base/text.h"

// The server's error codes that several files must know.
namespace flowstone::clickhouse {

inline constexpr int kSupportIsDisabled = 344;
inline constexpr int kNotImplemented = 48;
inline constexpr int kAccessDenied = 497;
inline constexpr int kAlterOfColumnForbidden = 524;

/// Whether the server itself turned the statement down, as opposed to a connection that broke.
inline bool is_refusal(const Error& error) {
  return error.kind == ErrorKind::kDatabase && contains(error.cause, "Code: ");
}

/// Whether the server reported this error code.
inline bool has_code(const Error& error, int code) {
  return error.kind == ErrorKind::kDatabase && contains(error.cause, fmt::format("Code: {}.", code));
}

/// Whether `exchange tables` failed because the database is not Atomic, or its file system cannot swap two names.
inline bool cannot_exchange(const Error& error) {
  constexpr int kUnsupportedMethod = 1;
  return has_code(error, kNotImplemented) || has_code(error, kUnsupportedMethod);
}

}  // namespace flowstone::clickhouse
