#pragma once

#include <span>
#include <string_view>

#include "jinja/object.h"

// The building blocks of the Python modules that templates can use.
namespace flowstone::jinja {

/// A name in a module or a class. Its value is made at each use, so a template that changes a list changes its own.
struct Member {
  std::string_view name;
  Value (*make)();
};

/// The tables of a module, which must outlive it.
struct ModuleSpec {
  std::string_view name;
  std::span<const NamedMethod> functions;
  std::span<const Member> members;
};

/// The tables of a class, which must outlive it.
struct ClassSpec {
  std::string_view name;       ///< The type name of its instances.
  Method construct = nullptr;  ///< Null if templates cannot make one.
  std::span<const NamedMethod> class_methods;
  std::span<const Member> constants;
  Method (*instance_method)(std::string_view name) = nullptr;
};

Value make_class(const ClassSpec& spec);
/// The value of this name in the table; absent if there is none.
Value find_member(std::span<const Member> table, std::string_view name);
/// A tuple whose leading items also have names. `type` and `fields` must outlive it.
Value make_record(std::string_view type, std::span<const std::string_view> fields, Values items);

const ModuleSpec& datetime_module();
const ModuleSpec& itertools_module();
const ModuleSpec& pytz_module();
const ModuleSpec& re_module();

/// Whether an optional argument has a value. An undefined one counts, so that using it reports the missing name.
inline bool given(const Value& argument) { return !argument.is_absent() && !argument.is_none(); }
/// An optional integer argument.
std::int64_t int_or(const Value& argument, std::string_view what, std::int64_t fallback);

}  // namespace flowstone::jinja
