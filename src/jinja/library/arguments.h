#pragma once

#include <cstdint>
#include <string_view>

#include "jinja/object.h"

// Conversions for the arguments that Args::bind gives. `what` names the argument in the error.
namespace flowstone::jinja {

/// Whether an argument is neither absent nor None. Use it for a parameter whose default is None.
inline bool is_given(const Value& argument) { return !argument.is_absent() && !argument.is_none(); }
inline Value value_or(const Value& argument, const Value& fallback) {
  return argument.is_absent() ? fallback : argument;
}
inline bool flag_or(const Value& argument, bool fallback) {
  return argument.is_absent() ? fallback : argument.truthy();
}

std::int64_t int_or(const Value& argument, std::int64_t fallback, std::string_view what);
/// Reads an argument that is a width or a repetition count. A negative one gives 0.
std::size_t size_or(const Value& argument, std::size_t fallback, std::string_view what);
std::string_view text_or(const Value& argument, std::string_view fallback, std::string_view what);
/// A bound of a slice of `size` items: from the end if it is negative, and never below 0. It may exceed `size`.
std::size_t bound_or(const Value& argument, std::size_t fallback, std::size_t size);
/// Throws if the call has a keyword argument. It is for functions that take only `*args`.
void expect_no_keywords(const Args& args, std::string_view function);
/// The keyword arguments, as a new dict.
Value keywords_of(const Args& args);

}  // namespace flowstone::jinja
