#pragma once

#include <cstdint>
#include <string_view>

#include "jinja/object.h"

// Conversions for the arguments that Args::bind gives. `what` names the argument in the error.
namespace flowstone::jinja {

/// Neither absent nor None: for a parameter whose default is None.
inline bool is_given(const Value& argument) { return !argument.is_absent() && !argument.is_none(); }
inline Value value_or(const Value& argument, const Value& fallback) {
  return argument.is_absent() ? fallback : argument;
}
inline bool flag_or(const Value& argument, bool fallback) {
  return argument.is_absent() ? fallback : argument.truthy();
}

std::int64_t int_or(const Value& argument, std::int64_t fallback, std::string_view what);
/// A width or a repetition: 0 for a negative one.
std::size_t size_or(const Value& argument, std::size_t fallback, std::string_view what);
std::string_view text_or(const Value& argument, std::string_view fallback, std::string_view what);
/// A bound of a slice of `size` items: from the end if it is negative, and never below 0. It may exceed `size`.
std::size_t bound_or(const Value& argument, std::size_t fallback, std::size_t size);
/// For functions that take `*args` alone.
void expect_no_keywords(const Args& args, std::string_view function);
/// The keyword arguments, as a new dict.
Value keywords_of(const Args& args);

}  // namespace flowstone::jinja
