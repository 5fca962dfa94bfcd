#include "context/relation_object.h"

#include <array>
#include <memory>
#include <thread>

#include "base/error.h"
#include "context/context.h"
#include "context/record.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

Value text_or_none(const std::string& text) { return text.empty() ? Value() : Value(text); }

void assign(std::string& part, const Value& value) {
  if (!value.is_absent()) part = value.is_none() ? "" : jinja::to_string(value);
}

void assign(PartPolicy& policy, const Value& database, const Value& schema, const Value& identifier) {
  if (!database.is_nothing()) policy.database = database.truthy();
  if (!schema.is_nothing()) policy.schema = schema.truthy();
  if (!identifier.is_nothing()) policy.identifier = identifier.truthy();
}

void assign(PartPolicy& policy, const Value& parts) {
  assign(policy, parts["database"], parts["schema"], parts["identifier"]);
}

Value policy_value(const PartPolicy& policy) {
  return Value::dict({{"database", policy.database}, {"schema", policy.schema}, {"identifier", policy.identifier}});
}

/// The keywords that `create` and `incorporate` share. Those of other adapters are let pass, as in dbt.
Value with_keywords(Relation relation, const Args& args) {
  const Value path = args.keyword("path");
  assign(relation.database, path["database"]);
  assign(relation.schema, path["schema"]);
  assign(relation.identifier, path["identifier"]);
  assign(relation.identifier, args.keyword("information_schema_view"));
  assign(relation.type, args.keyword("type"));
  assign(relation.quote, args.keyword("quote_policy"));
  assign(relation.include, args.keyword("include_policy"));
  if (const Value limit = args.keyword("limit"); !limit.is_absent()) {
    relation.limit = limit.is_none() ? std::nullopt : std::optional(jinja::expect_int(limit, "limit"));
  }
  return relation_value(std::move(relation));
}

std::array<Value, 3> bind_parts(std::string_view function, const Args& args) {
  return args.bind(function, {"database", "schema", "identifier"}, 0);
}

template <PartPolicy Relation::*Policy>
Value with_policy(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [database, schema, identifier] = bind_parts(Policy == &Relation::quote ? "quote" : "include", args);
  Relation relation = *as_relation(self);
  assign(relation.*Policy, database, schema, identifier);
  return relation_value(std::move(relation));
}

Value replace_path(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [database, schema, identifier] = bind_parts("replace_path", args);
  Relation relation = *as_relation(self);
  assign(relation.database, database);
  assign(relation.schema, schema);
  assign(relation.identifier, identifier);
  return relation_value(std::move(relation));
}

Value matches(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [database, schema, identifier] = bind_parts("matches", args);
  const auto same = [](const std::string& part, const Value& wanted) {
    return wanted.is_nothing() || equal_ignoring_case(part, jinja::to_string(wanted));
  };
  const Relation& relation = *as_relation(self);
  return same(relation.database, database) && same(relation.schema, schema) && same(relation.identifier, identifier);
}

Value derivative(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [suffix, type, whole] =
      args.bind("derivative", {"suffix", "relation_type", "interpret_suffix_as_full_identifier"}, 1);
  const Relation& base = *as_relation(self);
  const std::string text = jinja::to_string(suffix);
  const Relation named = !whole.is_nothing() && whole.truthy() ? base.sibling(text) : base.suffixed(text);
  return relation_value(named.as(type.is_nothing() ? base.type : jinja::to_string(type)));
}

/// Whether it is of an engine that has no level above schemas.
bool has_one_level(const Relation& relation) { return relation.database.empty() && !relation.include.database; }

Value information_schema(Vm& /*vm*/, const Value& self, const Args& args) {
  Relation relation = *as_relation(self);
  relation.schema = "INFORMATION_SCHEMA";
  relation.identifier.clear();
  assign(relation.identifier, args.bind("information_schema", {"view_name"}, 0)[0]);
  relation.type = "view";
  relation.quote.schema = relation.quote.identifier = false;
  relation.include = {};
  return relation_value(std::move(relation));
}

Value fields(const Relation& relation) {
  return Value::dict({
      {"path", Value::dict({{"database", text_or_none(relation.database)},
                            {"schema", text_or_none(relation.schema)},
                            {"identifier", text_or_none(relation.identifier)}})},
      {"type", text_or_none(relation.type)},
      {"quote_character", std::string(1, relation.quote_character)},
      {"include_policy", policy_value(relation.include)},
      {"quote_policy", policy_value(relation.quote)},
      {"limit", relation.limit ? Value(*relation.limit) : Value()},
  });
}

Value get(Vm& /*vm*/, const Value& self, const Args& args) {
  const auto [key, fallback] = args.bind("get", {"key", "default"}, 1);
  const Value found = self.as_object().attribute(jinja::to_string(key));
  return found.is_absent() && fallback.is_absent() ? Value() : (found.is_absent() ? fallback : found);
}

constexpr std::array<jinja::NamedMethod, 15> kMethods = {{
    {"replace", [](Vm&, const Value& self, const Args& args) { return with_keywords(*as_relation(self), args); }},
    {"render", [](Vm&, const Value& self, const Args&) -> Value { return as_relation(self)->render(); }},
    {"render_limited", [](Vm&, const Value& self, const Args&) -> Value { return as_relation(self)->str(); }},
    {"include", with_policy<&Relation::include>},
    {"quote", with_policy<&Relation::quote>},
    {"incorporate", [](Vm&, const Value& self, const Args& args) { return with_keywords(*as_relation(self), args); }},
    {"replace_path", replace_path},
    {"without_identifier",
     [](Vm&, const Value& self, const Args&) { return relation_value(as_relation(self)->sibling("")); }},
    {"information_schema", information_schema},
    {"information_schema_only", information_schema},
    {"matches", matches},
    {"derivative", derivative},
    {"get", get},
    {"to_dict", [](Vm&, const Value& self, const Args&) { return fields(*as_relation(self)); }},
    {"quoted",
     [](Vm&, const Value& self, const Args& args) -> Value {
       return quote_name(jinja::to_string(args.bind("quoted", {"identifier"})[0]), as_relation(self)->quote_character);
     }},
}};

/// Packages test for a relation with `is mapping` and `get('metadata')`, so it is a mapping too.
class RelationObject final : public jinja::Object {
 public:
  explicit RelationObject(Relation relation, std::shared_ptr<Context*> finder = nullptr)
      : relation(std::move(relation)), finder_(std::move(finder)) {}

  std::string_view type_name() const override { return "Relation"; }
  std::string repr() const override { return fmt::format("<Relation {}>", relation.render()); }
  std::string str() const override { return relation.str(); }
  jinja::Method method(std::string_view name) const override;

  Value attribute(std::string_view name) const override {
    if (name == "identifier" || name == "name" || name == "table") return text_or_none(relation.identifier);
    if (name == "schema") return text_or_none(relation.schema);
    if (name == "database") return has_one_level(relation) ? Value("") : text_or_none(relation.database);
    for (const std::string_view type : {"table", "view", "cte", "materialized_view", "pointer", "function"}) {
      if (name.starts_with("is_") && name.substr(3) == type) return relation.type == type;
    }
    if (name == "can_be_renamed" || name == "can_be_replaced") return false;
    if (has_one_level(relation)) {
      if (name == "can_exchange") return relation.is_table();
      if (name == "can_on_cluster" || name == "should_on_cluster" || name == "is_temporary") return false;
    }
    if (name == "metadata") return Value::dict({{"type", "Relation"}});
    if (name == "dbt_created") return false;
    if (name == "require_alias") return !has_one_level(relation);
    if (Value field = fields(relation)[name]; !field.is_absent()) return field;
    const Value asked = ask(name);
    return asked.is_absent() ? record_attributes(relation_class())[name] : asked;
  }

  bool is_mapping() const override { return true; }
  Value item(const Value& key) const override { return key.is_string() ? attribute(key.as_string()) : Value::absent(); }
  Value iterate() const override { return Value::list(jinja::to_values(fields(relation))); }

  bool equals(const Value& other) const override {
    const Relation* that = as_relation(other);
    return that != nullptr && jinja::equal(fields(relation), fields(*that));
  }
  std::size_t hash() const override { return std::hash<std::string>{}(relation.identifier); }

  const Relation relation;

 private:
  Value ask(std::string_view name) const {
    if (!finder_ || *finder_ == nullptr) return Value::absent();
    Context& context = **finder_;
    // A relation that was kept in `graph` may be read on another thread, which cannot use the finder's session.
    if (thread_ != std::this_thread::get_id()) return Value::absent();
    const Macro* macro = context.runtime().macros.in_package(kBuiltinPackage, fmt::format("_relation_{}", name));
    return macro != nullptr ? context.vm().call(macro->callable(), {Value::share(*this)}) : Value::absent();
  }

  std::shared_ptr<Context*> finder_;
  std::thread::id thread_ = std::this_thread::get_id();
};

Value create(Vm& vm, const Value& /*self*/, const Args& args) {
  std::array<std::string, 4> parts;
  constexpr std::array<std::string_view, 4> kNames = {"database", "schema", "identifier", "type"};
  for (std::size_t i = 0; i < parts.size(); ++i)
    assign(parts[i], i < args.positional.size() ? args.positional[i] : args.keyword(kNames[i]));
  Relation relation = Context::of(vm).runtime().make_relation(parts[0], parts[1], parts[2]);
  relation.type = parts[3];
  return with_keywords(std::move(relation), args);
}

Value create_from(Vm& vm, const Value& /*self*/, const Args& args) {
  const Value node = args.positional.size() > 1 ? args.positional[1] : args.keyword("relation_config");
  const Runtime& runtime = Context::of(vm).runtime();
  const Node* found =
      node.is_absent() ? nullptr : runtime.manifest.find(jinja::to_string(jinja::get_attribute(node, "unique_id")));
  if (found == nullptr) throw compilation_error("Relation.create_from() takes a config and a node of the project.");
  return with_keywords(runtime.relation_of(*found), args);
}

/// What a snapshot's strategy hashes into a version's id.
Value scd_args(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [key, updated_at] = args.bind("scd_args", {"primary_key", "updated_at"});
  jinja::Values parts = key.is_list() ? jinja::to_values(key) : jinja::Values{key};
  parts.push_back(updated_at);
  return Value::list(std::move(parts));
}

constexpr std::array<jinja::NamedMethod, 4> kClassMethods = {{
    {"create", create},
    {"scd_args", scd_args},
    {"create_from", create_from},
    {"add_ephemeral_prefix",
     [](Vm&, const Value&, const Args& args) -> Value {
       return ephemeral_name(jinja::to_string(args.bind("add_ephemeral_prefix", {"name"})[0]));
     }},
}};

jinja::Method RelationObject::method(std::string_view name) const {
  const jinja::Method own = jinja::find_method(kMethods, name);
  return own != nullptr ? own : jinja::find_method(kClassMethods, name);
}

}  // namespace

Value relation_value(Relation relation) { return Value::make<RelationObject>(std::move(relation)); }

Value found_relation_value(Relation relation, Context& context) {
  return Value::make<RelationObject>(std::move(relation), context.handle());
}

const Relation* as_relation(const Value& value) {
  const auto* object = value.as<RelationObject>();
  return object != nullptr ? &object->relation : nullptr;
}

const Relation& expect_relation(const Value& value, std::string_view function) {
  if (const Relation* relation = as_relation(value)) return *relation;
  jinja::expect_defined(value);
  throw compilation_error("{}() needs a relation, but was given a value of type {}.", function, jinja::type_name(value))
      .hint("Pass what ref(), source(), `this` or api.Relation.create() gives.");
}

Value relation_class() {
  return make_record("Relation",
                     Value::dict({{"Table", "table"},
                                  {"View", "view"},
                                  {"CTE", "cte"},
                                  {"External", "external"},
                                  {"MaterializedView", "materialized_view"}}),
                     kClassMethods);
}

std::string ephemeral_name(std::string_view alias) { return fmt::format("__dbt__cte__{}", alias); }

}  // namespace flowstone
