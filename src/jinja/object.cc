#include "jinja/object.h"

#include <algorithm>

#include "base/error.h"

namespace flowstone::jinja {
namespace {

class HostFunction final : public Object {
 public:
  HostFunction(std::string_view name, Function function) : name_(name), function_(std::move(function)) {}

  std::string_view type_name() const override { return "function"; }
  std::string repr() const override { return fmt::format("<function {}>", name_); }
  bool callable() const override { return true; }
  Value call(Vm& vm, const Args& args) override { return function_(vm, args); }

 private:
  std::string name_;
  Function function_;
};

}  // namespace

Value Args::keyword(std::string_view name) const {
  for (const Keyword& given : keywords) {
    if (given.name.as_string() == name) return given.value;
  }
  return Value::absent();
}

void Args::bind_into(std::string_view function, std::span<const std::string_view> names, std::size_t required,
                     std::span<Value> values) const {
  if (positional.size() > names.size()) {
    throw compilation_error("{}() takes at most {} argument(s), but {} were given", function, names.size(),
                            positional.size());
  }
  for (std::size_t i = 0; i < names.size(); ++i) values[i] = i < positional.size() ? positional[i] : Value::absent();
  for (const Keyword& given : keywords) {
    const std::string_view name = given.name.as_string();
    const auto i = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (i == names.size()) throw compilation_error("{}() got an unexpected keyword argument '{}'", function, name);
    if (!values[i].is_absent()) throw compilation_error("{}() got multiple values for argument '{}'", function, name);
    values[i] = given.value;
  }
  for (std::size_t i = 0; i < required; ++i) {
    if (values[i].is_absent()) throw compilation_error("{}() is missing the argument '{}'", function, names[i]);
  }
}

Method find_method(std::span<const NamedMethod> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &NamedMethod::name);
  return found == table.end() ? nullptr : found->method;
}

std::string Object::repr() const { return fmt::format("<{}>", type_name()); }

Value Object::call(Vm& /*vm*/, const Args& /*args*/) {
  throw compilation_error("'{}' object is not callable", type_name());
}

Value make_function(std::string_view name, Function function) {
  return Value::make<HostFunction>(name, std::move(function));
}

}  // namespace flowstone::jinja
