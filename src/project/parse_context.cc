#include "project/parse_context.h"

#include "context/yaml_render.h"
#include "jinja/ops.h"
#include "project/config_rules.h"
#include "project/records.h"

namespace flowstone {
namespace {

ParseContext& context_of(jinja::Vm& vm) {
  auto* context = dynamic_cast<ParseContext*>(&vm.globals());
  if (context == nullptr) throw compilation_error("This can be called only while its own model is parsed.");
  return *context;
}

/// A copy that later changes to the template's lists cannot reach, with None for what is undefined.
Value snapshot_of(const Value& value) {
  const auto defined = [](const Value& leaf, KeyPath) { return leaf.is_undefined() ? Value() : Value::absent(); };
  return map_leaves(YamlNode().with(jinja::deep_copy(value)), defined).value();
}

Value nothing_yet(jinja::Vm& /*vm*/, const Value& /*self*/, const jinja::Args& /*args*/) { return ""; }
Value not_yet(jinja::Vm& /*vm*/, const Value& /*self*/, const jinja::Args& /*args*/) { return false; }

Value set_one(jinja::Vm& vm, const Value& /*self*/, const jinja::Args& args) {
  const auto [name, value] = args.bind("set", {"name", "value"});
  const jinja::Keyword keyword{jinja::expect_string(name, "name"), value};
  context_of(vm).configure({{}, {&keyword, 1}}, vm.current_place());
  return "";
}

/// The value of `config` during parsing. It records the values that it is called with, and has none to return yet.
class ConfigRecorder : public jinja::Object {
 public:
  std::string_view type_name() const override { return "ParseConfigObject"; }
  bool callable() const override { return true; }
  Value call(jinja::Vm& vm, const jinja::Args& args) override {
    context_of(vm).configure(args, vm.current_place());
    return "";
  }
  jinja::Method method(std::string_view name) const override {
    static constexpr std::array<jinja::NamedMethod, 7> kMethods{{{"set", set_one},
                                                                 {"get", nothing_yet},
                                                                 {"require", nothing_yet},
                                                                 {"meta_get", nothing_yet},
                                                                 {"meta_require", nothing_yet},
                                                                 {"persist_relation_docs", not_yet},
                                                                 {"persist_column_docs", not_yet}}};
    return jinja::find_method(kMethods, name);
  }
};

/// `ref` or a similar function during parsing. The node that it names is not known yet, so it returns the caller's own
/// relation.
Value need_function(std::string_view function) {
  return jinja::make_function(function, [function](jinja::Vm& vm, const jinja::Args& args) -> Value {
    ParseContext& context = context_of(vm);
    Draft& draft = context.draft();
    const Need& need = draft.needs.emplace_back(make_need(function, args, vm.current_place()));
    if (need.type == ResourceType::kMetric) return need.target.name;
    const Node& node = draft.node;
    return relation_value(context.runtime().make_relation(node.database, node.schema, node.alias));
  });
}

Value call_arguments(const jinja::Args& args) {
  const bool one_dict = args.positional.size() == 1 && args.keywords.empty() && args.positional[0].is_dict();
  if (!one_dict && (!args.positional.empty() || args.keywords.empty())) {
    throw compilation_error("Invalid inline model config: config() takes keywords, or one dict.")
        .hint("For example: {{ config(materialized='table') }}");
  }
  Value call = Value::dict();
  const auto add = [&](const Value& key, const Value& value) {
    const std::string written = jinja::to_string(key);
    if (call.as_dict().contains(config_name(written))) {
      throw compilation_error("Invalid config: both '{}' and '{}' are given.", config_name(written),
                              replace_all(config_name(written), "-", "_"))
          .hint("Put all the hooks in one list.");
    }
    call.as_dict().set(config_name(written), snapshot_of(value));
  };
  for (const jinja::Keyword& keyword : args.keywords) add(keyword.name, keyword.value);
  if (!one_dict) return call;
  for (const auto& [key, value] : args.positional[0].as_dict()) add(key, value);
  return call;
}

}  // namespace

ParseContext::ParseContext(Runtime& runtime, Draft& draft)
    : Context(runtime, &draft.node, draft.node.package_name), draft_(draft) {}

void ParseContext::ignore_ref_overrides() {
  for (const std::string_view name : {"ref", "source"}) assign(Value::interned(name), builtin(Value::interned(name)));
}

void ParseContext::configure(const jinja::Args& args, const Place& place) {
  const Value call = call_arguments(args);
  OwnConfig& own = draft_.own;
  if (!own.call_place.known()) own.call_place = place;
  if (own.calls.is_dict()) {
    merge_config_call(own.calls.as_dict(), call.as_dict());
  } else {
    own.calls = call;
  }
}

void ParseContext::record_macros() const {
  Strings& known = draft_.node.depends_on_macros;
  if (!known.empty()) return add_missing(known, macros_used());
  known = macros_used();
}

Value ParseContext::make_builtin(std::string_view name) {
  if (name == "config") return Value::make<ConfigRecorder>();
  for (const std::string_view function : {"ref", "source", "metric", "function"}) {
    if (name == function) return need_function(function);
  }
  return Context::make_builtin(name);
}

}  // namespace flowstone
