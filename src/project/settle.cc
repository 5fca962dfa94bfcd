#include "project/settle.h"

#include "jinja/ops.h"
#include "project/config_rules.h"
#include "project/parse_context.h"
#include "project/records.h"

namespace flowstone {
namespace {

/// The `node` argument of a naming macro. Most read one key of it or none, so it is built when first needed.
class NodeView : public jinja::Object {
 public:
  explicit NodeView(const Node& node) : node_(&node) {}

  /// A macro may keep the view for longer than the node lives.
  void detach() { node_ = nullptr; }

  std::string_view type_name() const override { return "node"; }
  std::string repr() const override { return jinja::repr(whole()); }
  Value item(const Value& key) const override { return key.is_string() ? attribute(key.as_string()) : Value::absent(); }
  Value attribute(std::string_view name) const override {
    if (node_ != nullptr && name == "name") return node_->name;
    if (node_ != nullptr && name == "resource_type") return resource_type_name(node_->type);
    if (name == "identifier") return whole()["alias"];
    return jinja::deep_copy(whole()[name]);
  }

 private:
  const Value& whole() const {
    if (value_.is_none() && node_ != nullptr) value_ = shared_node_value(*node_);
    return value_;
  }

  const Node* node_;
  mutable Value value_;
};

/// Calls a `generate_*_name` macro. Returns absent if the macro is the built-in one, whose result the caller works out
/// much faster.
Value call_naming_macro(Worker& worker, const Draft& draft, std::string_view name, const Value& custom) {
  if (worker.is_builtin(name, *draft.package)) return Value::absent();
  const Macro* macro = worker.parser.runtime.macros.find(name, draft.package->name);
  if (macro == nullptr) return Value::absent();
  const bool is_builtin = macro->package_name == kBuiltinPackage;
  Context& context = worker.naming_context(is_builtin ? worker.parser.packages.front().name : macro->package_name);
  const std::array<Value, 2> args{custom, Value::make<NodeView>(draft.node)};
  const Value result = context.call(macro->callable(), {args, {}});
  args[1].as<NodeView>()->detach();
  return result.is_nothing() ? Value() : Value(trim(jinja::to_string(result)));
}

std::string generated(Worker& worker, const Draft& draft, std::string_view macro, const Value& custom,
                      std::string builtin_result) {
  const Value result = call_naming_macro(worker, draft, macro, custom);
  if (result.is_absent()) return builtin_result;
  return result.is_none() ? "" : std::string(result.as_string());
}

std::string builtin_alias(const Node& node, const Value& custom) {
  if (custom.truthy()) return std::string(trim(custom.as_string()));
  const Value& version = node.fields["version"];
  return version.truthy() ? node.name + "_v" + replace_all(jinja::to_string(version), ".", "_") : node.name;
}

bool has_relation(const Node& node, const Invocation& invocation) {
  if (node.type == ResourceType::kFunction) return true;
  if (node.type != ResourceType::kTest) return node.is_refable() && !node.is_ephemeral();
  const Value& store = node.config["store_failures"];
  return store.is_none() ? invocation.store_failures : store.truthy();
}

/// Any key is allowed, since macros read configs of their own, so a misspelt one would otherwise pass in silence.
void warn_of_near_configs(Parser& parser, const Draft& draft, const Value& given, const Place& place) {
  if (!given.is_dict()) return;
  const jinja::Dict& known = default_config(draft.node.type).as_dict();
  for (const auto& [key, value] : given.as_dict()) {
    if (!key.is_string() || known.contains(config_name(key.as_string()))) continue;
    Strings names;
    for (const jinja::Dict::Entry& entry : known) names.emplace_back(entry.key.as_string());
    const std::string near = suggest(key.as_string(), names);
    if (!near.empty()) parser.warn("", fmt::format("'{}' is no built-in config. {}", key.as_string(), near), place);
  }
}

void parse_hooks(Worker& worker, Draft& draft) {
  std::optional<ParseContext> context;
  for (const std::string_view kind : {"pre-hook", "post-hook"}) {
    for (const Value& hook : draft.node.config[kind].as_list()) {
      const std::string_view sql = hook["sql"].as_string();
      if (!jinja::has_markup(sql)) continue;
      if (!context) context.emplace(worker.parser.runtime, draft);
      context->render_text(sql, fmt::format("a {} of {}", kind, draft.node.place.path));
    }
  }
  if (context) context->record_macros();
  if (draft.node.type == ResourceType::kSeed && !draft.needs.empty()) {
    throw parsing_error("Seeds cannot depend on other nodes, but a hook of this one calls ref() or source().")
        .at(draft.needs.front().place)
        .hint("Use {{ this }} for the seed itself, or move the hook to a model.");
  }
}

}  // namespace

void prepare(Worker& worker, Draft& draft) {
  Node& node = draft.node;
  node.database = worker.parser.runtime.engine.database();
  node.schema = worker.parser.runtime.engine.schema();
  node.alias = node.name;
  node.config = worker.configs.inherited(*draft.package, node).config;
}

ResolvedConfig configure(Worker& worker, Draft& draft) {
  ResolvedConfig resolved = worker.configs.resolve(*draft.package, draft.node, draft.own);
  Node& node = draft.node;
  const Value& config = node.config = resolved.config;
  draft.set("created_at", static_cast<double>(worker.parser.runtime.invocation.started_at) / 1e6);
  if (node.type != ResourceType::kUnitTest) draft.set("unrendered_config", resolved.unrendered);
  if (draft.own.properties.value()["tags"].truthy() && draft.own.calls["tags"].truthy()) {
    // dbt lists the tags that a node had before its properties were applied first.
    const Value earlier = worker.configs.resolve(*draft.package, node, {.calls = draft.own.calls}).config["tags"];
    add_missing(node.tags, YamlNode().with(earlier).texts());
  }
  if (config["tags"].truthy()) add_missing(node.tags, YamlNode().with(config["tags"]).texts());
  const bool has_meta = node.type != ResourceType::kUnitTest && node.type != ResourceType::kSemanticModel &&
                        node.type != ResourceType::kSavedQuery;
  if (has_meta && config["meta"].truthy()) draft.set("meta", config["meta"]);
  if (config["group"].truthy() && is_optional_config(node.type, "group")) draft.set("group", config["group"]);
  return resolved;
}

void name_relation(Worker& worker, Draft& draft, const ResolvedConfig& config) {
  Node& node = draft.node;
  const Engine& engine = worker.parser.runtime.engine;
  const Value database = config.custom_name("database");
  const Value schema = config.custom_name("schema");
  const Value alias = config.custom_name("alias");
  node.database = generated(worker, draft, "generate_database_name", database,
                            database.is_none() ? engine.database() : std::string(trim(database.as_string())));
  node.schema =
      generated(worker, draft, "generate_schema_name", schema,
                schema.is_none() ? engine.schema() : fmt::format("{}_{}", engine.schema(), trim(schema.as_string())));
  node.alias = generated(worker, draft, "generate_alias_name", alias, builtin_alias(node, alias));
  if (node.schema.empty() && worker.parser.flag("require_valid_schema_from_generate_schema_name", false)) {
    throw parsing_error("generate_schema_name gave no schema for this node.").hint("Make it return one in every case.");
  }
}

void settle(Worker& worker, Draft& draft) {
  const ResolvedConfig resolved = configure(worker, draft);
  Node& node = draft.node;
  const Value config = node.config;
  if (draft.package == &worker.parser.packages.front()) {
    warn_of_near_configs(worker.parser, draft, draft.own.calls, draft.own.call_place);
    warn_of_near_configs(worker.parser, draft, draft.own.properties.value(), draft.own.properties.place());
  }
  if (node.type != ResourceType::kTest) {
    draft.set("docs", config["docs"]);
    if (node.type == ResourceType::kModel) draft.set("access", config["access"]);
    if (node.type != ResourceType::kSeed &&
        (config["contract"]["enforced"].truthy() || !config["contract"]["alias_types"].truthy())) {
      draft.set("contract", overlay(config["contract"], record({{"checksum", {}}})));
    }
  }
  name_relation(worker, draft, resolved);
  if (node.type == ResourceType::kSnapshot) {
    if (config["target_database"].truthy()) node.database = config["target_database"].as_string();
    if (config["target_schema"].truthy()) node.schema = config["target_schema"].as_string();
  }
  const Runtime& runtime = worker.parser.runtime;
  if (has_relation(node, runtime.invocation)) draft.set("relation_name", runtime.relation_of(node).render());
  if (node.type != ResourceType::kTest) parse_hooks(worker, draft);
}

}  // namespace flowstone
