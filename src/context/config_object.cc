#include "context/config_object.h"

#include <array>

#include "base/error.h"
#include "context/context.h"
#include "context/node_object.h"
#include "context/own_copy.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

/// Absent if it is not set.
Value find(Vm& vm, const Value& name, bool in_meta) {
  const Node* node = Context::of(vm).node();
  if (node == nullptr) return Value::absent();
  std::string key = jinja::to_string(name);
  if (!in_meta && (key == "pre_hook" || key == "post_hook")) key = replace_all(key, "_", "-");
  if (!in_meta && key == "snapshot_table_column_names" && node->type == ResourceType::kSnapshot)
    return Context::of(vm).call_macro("_configured_meta_names", {});
  const Value found = own_copy(Context::of(vm), Context::of(vm).config(in_meta ? "meta" : key));
  return in_meta ? found[key] : found;
}

template <bool InMeta>
Value get(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, fallback, validator] = args.bind("get", {"name", "default", "validator"}, 1);
  Value found = find(vm, name, InMeta);
  if (found.is_absent()) return fallback.is_absent() ? Value() : fallback;
  if (!validator.is_nothing() && !fallback.is_nothing()) vm.call(validator, {found});
  return found;
}

template <bool InMeta>
Value require(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, validator] = args.bind("require", {"name", "validator"}, 1);
  Value found = find(vm, name, InMeta);
  if (found.is_absent()) {
    const Node* node = Context::of(vm).node();
    throw compilation_error("Model '{}' does not define a required config parameter '{}'.",
                            node != nullptr ? node->unique_id : "None", jinja::to_string(name));
  }
  if (!validator.is_nothing()) vm.call(validator, {found});
  return found;
}

Value ignore(Vm& /*vm*/, const Value& /*self*/, const Args& /*args*/) { return ""; }

constexpr std::array<jinja::NamedMethod, 7> kMethods = {{
    {"get", get<false>},
    {"meta_get", get<true>},
    {"require", require<false>},
    {"meta_require", require<true>},
    {"set", ignore},
    {"persist_relation_docs",
     [](Vm& vm, const Value&, const Args&) -> Value { return find(vm, "persist_docs", false)["relation"].truthy(); }},
    {"persist_column_docs",
     [](Vm& vm, const Value&, const Args&) -> Value { return find(vm, "persist_docs", false)["columns"].truthy(); }},
}};

class ConfigObject final : public jinja::Object {
 public:
  explicit ConfigObject(const Node* node) : node_(node) {}

  std::string_view type_name() const override { return "function"; }
  std::string repr() const override { return "<function config>"; }
  jinja::Method method(std::string_view name) const override { return jinja::find_method(kMethods, name); }
  Value attribute(std::string_view name) const override {
    return name == "model" && node_ != nullptr ? node_object(*node_) : Value::absent();
  }
  bool callable() const override { return true; }
  Value call(Vm& /*vm*/, const Args& /*args*/) override { return ""; }

 private:
  const Node* node_;
};

}  // namespace

Value config_value(const Node* node) { return Value::make<ConfigObject>(node); }

}  // namespace flowstone
