#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jinja/object.h"

// Python's operations on values. Each throws a compilation Error, worded as Python's, where Python raises.
// The VM adds the place.
namespace flowstone::jinja {

/// "str", "list", "NoneType" and so on.
std::string_view type_name(const Value& value);
/// Python's `str()`. Undefined and absent give "".
std::string to_string(const Value& value);
void append_string(std::string& out, const Value& value);
std::string repr(const Value& value);
void append_repr(std::string& out, const Value& value);
/// The shortest text that reads back as the same number, laid out as Python does: `1e+16`, `0.0001`, `inf`.
std::string float_repr(double number);

bool equal(const Value& a, const Value& b);
/// Python's `a < b`.
bool less(const Value& a, const Value& b);
enum class Comparison : std::uint8_t { kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual, kIn, kNotIn };
bool compare(Comparison comparison, const Value& a, const Value& b);
std::size_t hash(const Value& value);
Value binary(BinaryOp op, const Value& a, const Value& b);
Value unary(UnaryOp op, const Value& value);
bool contains(const Value& container, const Value& needle);

/// `value.name` and `value[key]` by Jinja's rules: undefined if there is none.
Value get_attribute(const Value& value, std::string_view name);
Value get_item(const Value& value, const Value& key);
/// `value.name`, as get_attribute() gives it. It is faster, because the name is already a string value.
Value get_member(const Value& value, const Value& name);
/// The method that `value.name` would give, without binding it; or null.
Method method_of(const Value& value, std::string_view name);
/// `value[start:stop:step]`; None leaves a bound out.
Value get_slice(const Value& value, const Value& start, const Value& stop, const Value& step);

/// Python's `len()`, or nothing if the value has none.
std::optional<std::size_t> length(const Value& value);
bool is_iterable(const Value& value);
bool is_mapping(const Value& value);
/// Python's `list()`.
Values to_values(const Value& iterable);
/// Python's `iter()`: the result holds an Iterator.
Value make_iterator(const Value& iterable);
/// Python's `dict()` of a mapping or of pairs: always a new dict.
Value to_dict(const Value& value);
/// Copies lists, tuples and dicts at every depth. Objects are shared.
Value deep_copy(const Value& value);

// Checked conversions for arguments. `what` names the argument in the error.
std::int64_t expect_int(const Value& value, std::string_view what);
double expect_number(const Value& value, std::string_view what);
std::string_view expect_string(const Value& value, std::string_view what);
/// If the value is undefined, throws an Error with its reason.
void expect_defined(const Value& value);

}  // namespace flowstone::jinja
