#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "base/source.h"

namespace flowstone {

/// The kind of an error decides the heading of its message. The first four headings are dbt's, which orchestrators and
/// tests look for.
enum class ErrorKind { kCompilation, kParsing, kRuntime, kDatabase, kInterrupted, kInternal };

/// One call on the way from a model to the place of an error.
struct CallSite {
  std::string callee;
  Place place;
};

/// The one exception type. Code that knows more (the place, the node) catches it, fills that in and rethrows.
class Error : public std::exception {
 public:
  Error(ErrorKind kind, std::string cause) : kind(kind), cause(std::move(cause)) {}

  /// Sets the place, unless a more exact one is already there.
  Error&& at(Place where) &&;
  /// Sets what the user should do next.
  Error&& hint(std::string text) &&;

  const char* what() const noexcept override { return cause.c_str(); }
  /// The whole message, with secrets scrubbed and no final line break.
  std::string render() const;

  ErrorKind kind;
  std::string cause;
  std::string next_step;
  std::string subject;  ///< The node that failed, such as "model orders (models/orders.sql)".
  Place place;
  std::vector<CallSite> calls;  ///< The macro calls that led to the error, innermost first.
};

template <typename... Args>
Error compilation_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorKind::kCompilation, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Error parsing_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorKind::kParsing, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Error runtime_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorKind::kRuntime, fmt::format(format, std::forward<Args>(args)...)};
}

/// An error for a bug in Flowstone. No input may lead to one.
template <typename... Args>
Error internal_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorKind::kInternal, fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace flowstone
