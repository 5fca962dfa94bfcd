#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "jinja/value.h"

namespace flowstone::jinja {

class Vm;

struct Keyword {
  Value name;  ///< The keyword, as a string value.
  Value value;
};

/// The arguments of a call. They are views: copy the values that are to outlive it.
struct Args {
  std::span<const Value> positional;
  std::span<const Keyword> keywords;

  /// Matches the arguments to parameters as Python does, throwing for a missing, unknown or surplus one.
  /// Those after the first `required` are absent if not given:
  ///   const auto [text, width] = args.bind("center", {"text", "width"}, 1);
  template <std::size_t N>
  std::array<Value, N> bind(std::string_view function, const std::string_view (&names)[N],  // NOLINT(*-c-arrays)
                            std::size_t required = N) const {
    std::array<Value, N> values;
    bind_into(function, names, required, values);
    return values;
  }
  void expect_none(std::string_view function) const { bind_into(function, {}, 0, {}); }
  /// The keyword argument of this name, or absent.
  Value keyword(std::string_view name) const;

 private:
  void bind_into(std::string_view function, std::span<const std::string_view> names, std::size_t required,
                 std::span<Value> values) const;
};

/// A method, a filter or a test: `self` is the receiver or the filtered value.
using Method = Value (*)(Vm& vm, const Value& self, const Args& args);

struct NamedMethod {
  std::string_view name;
  Method method;
};

/// The method of this name in the table; null if there is none.
Method find_method(std::span<const NamedMethod> table, std::string_view name);

enum class BinaryOp : std::uint8_t { kAdd, kSubtract, kMultiply, kDivide, kFloorDivide, kModulo, kPower };
enum class UnaryOp : std::uint8_t { kNegate, kPlus, kAbs };

/// Every value that is not one of Python's basic types: dates, macros, and all that the host shows to templates.
/// Each default means "not supported", and the caller then raises Python's error. Make one with Value::make.
class Object : public Counted {
 public:
  virtual ~Object() = default;

  virtual std::string_view type_name() const = 0;
  virtual std::string repr() const;
  virtual std::string str() const { return repr(); }
  /// `format(self, spec)`. By default the spec applies to str().
  virtual std::optional<std::string> format(std::string_view /*spec*/) const { return std::nullopt; }
  /// Python's `bool()`. By default it is false only if length() is 0.
  virtual bool truthy() const { return length().value_or(1) != 0; }

  /// `self.name` looks for a method, then an attribute, then an item; `self[key]` for an item, then the other two.
  virtual Method method(std::string_view /*name*/) const { return nullptr; }
  virtual Value attribute(std::string_view /*name*/) const { return Value::absent(); }
  virtual Value item(const Value& /*key*/) const { return Value::absent(); }

  /// `self[start:stop:step]`, with the bounds brought within the length. By default a list or tuple of the items.
  virtual Value slice(std::int64_t /*start*/, std::int64_t /*stop*/, std::int64_t /*step*/) const {
    return Value::absent();
  }

  virtual bool callable() const { return false; }
  virtual Value call(Vm& vm, const Args& args);

  virtual std::optional<std::size_t> length() const { return std::nullopt; }
  /// What a `for` loop goes through (the keys of a mapping): a list, a tuple or an Iterator. Absent if not iterable.
  virtual Value iterate() const { return Value::absent(); }
  /// A mapping works with `**`, `dict()`, `tojson` and the `mapping` test, through iterate() and item().
  virtual bool is_mapping() const { return false; }
  /// What `dict()` and `**` take items by: a mapping's keys, or the names of a row's cells. Absent if there are none.
  virtual Value keys() const { return is_mapping() ? iterate() : Value::absent(); }
  /// Python's `in`. By default a search through iterate().
  virtual std::optional<bool> contains(const Value& /*needle*/) const { return std::nullopt; }

  /// Python's `==`. Objects that are equal must have the same hash. By default, equality and the hash go by identity.
  virtual bool equals(const Value& other) const { return other.is_object() && &other.as_object() == this; }
  virtual std::size_t hash() const { return std::hash<const void*>{}(this); }
  /// Orders this object against another: negative, zero or positive, or nothing if the two have no order.
  virtual std::optional<int> compare(const Value& /*other*/) const { return std::nullopt; }

  /// `self op other`, or `other op self` if `reflected`.
  virtual Value binary(BinaryOp /*op*/, const Value& /*other*/, bool /*reflected*/) const { return Value::absent(); }
  virtual Value unary(UnaryOp /*op*/) const { return Value::absent(); }
  /// Python's `float()` and `int()`. An object that has a float passes the `number` test.
  virtual std::optional<double> to_float() const { return std::nullopt; }
  virtual Value to_int() const { return Value::absent(); }
};

inline Object& Value::as_object() const { return *static_cast<Object*>(payload_.counted); }

/// Yields values once, on demand, as Python's iterators do.
class Iterator : public Object {
 public:
  /// The next value; absent at the end.
  virtual Value next() = 0;

  std::string_view type_name() const override { return "generator"; }
  Value iterate() const override { return Value::share(*this); }
};

using Function = std::function<Value(Vm& vm, const Args& args)>;

Value make_function(std::string_view name, Function function);

}  // namespace flowstone::jinja
