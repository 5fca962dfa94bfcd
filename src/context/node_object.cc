#include "context/node_object.h"

#include <array>
#include <unordered_set>

#include "base/error.h"
#include "context/context.h"
#include "context/record.h"
#include "jinja/enum_text.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

class DictObject final : public jinja::Object {
 public:
  /// `derived` is None, or a dict of attributes that are no keys. A config gives None for all that it lacks.
  DictObject(Value dict, Value plain, Value derived = {}, bool is_config = false)
      : dict_(std::move(dict)), plain_(std::move(plain)), derived_(std::move(derived)), is_config_(is_config) {}

  std::string_view type_name() const override { return "dict"; }
  std::string repr() const override { return jinja::repr(dict_); }
  jinja::Method method(std::string_view name) const override { return name == "to_dict" ? to_dict : nullptr; }
  Value attribute(std::string_view name) const override {
    if (const Value& config = dict_[name]; name == "config" && config.is_dict()) {
      const Value hooks = Value::dict();
      if (config["pre-hook"].is_list()) hooks.as_dict().set("pre_hook", config["pre-hook"]);
      if (config["post-hook"].is_list()) hooks.as_dict().set("post_hook", config["post-hook"]);
      return Value::make<DictObject>(config, config, hooks, true);
    }
    Value found = jinja::get_attribute(dict_, name);
    return found.is_undefined() ? otherwise(name) : found;
  }

  bool is_mapping() const override { return true; }
  Value item(const Value& key) const override { return key.is_string() ? dict_[key.as_string()] : Value::absent(); }
  std::optional<std::size_t> length() const override { return dict_.as_dict().size(); }
  Value iterate() const override { return Value::list(jinja::to_values(dict_)); }
  bool equals(const Value& other) const override {
    const auto* that = other.as<DictObject>();
    return jinja::equal(dict_, that != nullptr ? that->dict_ : other);
  }
  std::size_t hash() const override { return dict_.as_dict().size(); }

 private:
  static Value to_dict(Vm& /*vm*/, const Value& self, const Args& /*options*/) {
    return jinja::deep_copy(self.as<DictObject>()->plain_);
  }

  Value otherwise(std::string_view name) const {
    return derived_[name].is_absent() && is_config_ ? Value() : derived_[name];
  }

  Value dict_;
  Value plain_;
  Value derived_;
  bool is_config_;
};

/// The properties that dbt's classes of nodes compute.
Value derived_properties(const Node& node, const Value& fields) {
  const bool is_versioned = node.type == ResourceType::kModel && !fields["version"].is_nothing();
  const bool stores_failures = node.type == ResourceType::kTest && node.config["store_failures"].truthy();
  const std::string materialized(node.materialized());
  std::string search_name =
      is_versioned ? fmt::format("{}.v{}", node.name, jinja::to_string(fields["version"])) : node.name;
  if (node.type == ResourceType::kSource) search_name = jinja::to_string(fields["source_name"]) + "." + node.name;
  Value derived = Value::dict({
      {"identifier", node.alias},
      {"search_name", search_name},
      {"file_id", fmt::format("{}://{}", node.package_name, node.original_file_path)},
      {"depends_on_nodes", Value::list_of(node.depends_on)},
      {"depends_on_macros", Value::list_of(node.depends_on_macros)},
      {"is_refable", node.is_refable()},
      {"is_relational", node.is_refable() || stores_failures},
      {"is_versioned", is_versioned},
      {"is_ephemeral", node.is_ephemeral()},
      {"is_ephemeral_model", node.is_refable() && node.is_ephemeral()},
      {"is_external_node", false},
      {"should_store_failures", stores_failures},
      {"empty", node.source && node.type != ResourceType::kSeed && trim(node.source->text).empty()},
      {"get_materialization",
       jinja::make_function("get_materialization", [materialized](Vm&, const Args&) { return Value(materialized); })},
  });
  if (node.type == ResourceType::kModel)
    derived.as_dict().set("is_latest_version",
                          is_versioned && jinja::equal(fields["version"], fields["latest_version"]));
  if (node.type == ResourceType::kTest)
    derived.as_dict().set("test_node_type", node.is_generic_test() ? "generic" : "singular");
  return derived;
}

bool is_derived(const Node& metric) {
  const std::string type = jinja::to_string(metric.fields["type"]);
  return type == "derived" || type == "ratio";
}

/// The metric and all that it is built on, each once, with its distance from the first, which is at 1.
std::vector<std::pair<const Node*, int>> lineage(Vm& vm, const Value& metric) {
  const Manifest& manifest = Context::of(vm).runtime().manifest;
  std::vector<std::pair<const Node*, int>> found = {
      {manifest.find(record_attributes(metric)["unique_id"].as_string()), 1}};
  std::unordered_set<const Node*> seen;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto [child, depth] = found[i];
    for (const std::string& id : child->depends_on) {
      const Node* parent = manifest.find(id);
      if (parent != nullptr && parent->type == ResourceType::kMetric && seen.insert(parent).second)
        found.emplace_back(parent, depth + 1);
    }
  }
  return found;
}

template <bool Base, bool Derived>
Value metric_names(Vm& vm, const Value& self, const Args& /*args*/) {
  Strings names;
  for (const auto& [metric, depth] : lineage(vm, self)) {
    const bool derived = is_derived(*metric);
    if ((derived && Derived) || (!derived && Base)) names.push_back(metric->name);
  }
  return Value::list_of(names);
}

Value derived_depths(Vm& vm, const Value& self, const Args& /*args*/) {
  jinja::Values depths;
  for (const auto& [metric, depth] : lineage(vm, self)) {
    if (is_derived(*metric)) depths.push_back(Value::dict({{metric->name, depth}}));
  }
  return Value::list(std::move(depths));
}

constexpr std::array<jinja::NamedMethod, 4> kMetricMethods = {{
    {"full_metric_dependency", metric_names<true, true>},
    {"base_metric_dependency", metric_names<true, false>},
    {"derived_metric_dependency", metric_names<false, true>},
    {"derived_metric_dependency_depth", derived_depths},
}};

Value metric(Vm& vm, const Value& /*self*/, const Args& args) {
  if (args.positional.empty() || args.positional.size() > 2)
    throw compilation_error("metric() takes a name, or a package and a name.");
  const Context& context = Context::of(vm);
  const std::string name = jinja::to_string(args.positional.back());
  const std::string package = args.positional.size() == 2 ? jinja::to_string(args.positional[0]) : "";
  const Node* node = context.runtime().manifest.resolve(ResourceType::kMetric, package, name, context.package());
  if (node == nullptr) throw compilation_error("metric() asks for '{}', which was not found or is disabled.", name);
  const Value fields = node_value(*node);
  fields.as_dict().set("metric_name", name);
  fields.as_dict().set("_message", name);
  return make_record("Metric", fields, kMetricMethods);
}

}  // namespace

Value dict_object(Value dict, Value plain) { return Value::make<DictObject>(std::move(dict), std::move(plain)); }

Value node_object(const Node& node) {
  const Value fields = node_value(node);
  fields.as_dict().set("resource_type", jinja::enum_text(resource_type_name(node.type)));
  return Value::make<DictObject>(fields, fields, derived_properties(node, fields));
}

Value metric_function() { return make_callable("metric", metric); }

}  // namespace flowstone
