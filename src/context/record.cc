#include "context/record.h"

#include <fmt/core.h>

#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Value;

class Record final : public jinja::Object {
 public:
  Record(std::string_view type_name, Value attributes, Methods methods)
      : attributes(std::move(attributes)), type_name_(type_name), methods_(methods) {}

  std::string_view type_name() const override { return type_name_; }
  std::string str() const override {
    return attributes["_message"].is_absent() ? repr() : jinja::to_string(attributes["_message"]);
  }
  jinja::Method method(std::string_view name) const override { return jinja::find_method(methods_, name); }
  Value attribute(std::string_view name) const override { return attributes[name]; }

  const Value attributes;

 private:
  std::string_view type_name_;
  Methods methods_;
};

class Callable final : public jinja::Object {
 public:
  Callable(std::string_view name, jinja::Method function, Methods methods)
      : name_(name), function_(function), methods_(methods) {}

  std::string_view type_name() const override { return "function"; }
  std::string repr() const override { return fmt::format("<function {}>", name_); }
  jinja::Method method(std::string_view name) const override { return jinja::find_method(methods_, name); }
  bool callable() const override { return true; }
  Value call(jinja::Vm& vm, const jinja::Args& args) override { return function_(vm, {}, args); }

 private:
  std::string name_;
  jinja::Method function_;
  Methods methods_;
};

}  // namespace

Value make_record(std::string_view type_name, Value attributes, Methods methods) {
  return Value::make<Record>(type_name, std::move(attributes), methods);
}

Value record_attributes(const Value& value) {
  const Record* record = value.as<Record>();
  return record != nullptr ? record->attributes : Value::absent();
}

Value make_callable(std::string_view name, jinja::Method function, Methods methods) {
  return Value::make<Callable>(name, function, methods);
}

}  // namespace flowstone
