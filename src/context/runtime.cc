#include "context/runtime.h"

#include "context/relation_object.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

void apply_quoting(PartPolicy& policy, const Value& quoting) {
  if (quoting["database"].is_bool()) policy.database = quoting["database"].as_bool();
  if (quoting["schema"].is_bool()) policy.schema = quoting["schema"].as_bool();
  if (quoting["identifier"].is_bool()) policy.identifier = quoting["identifier"].as_bool();
}

}  // namespace

Runtime::Runtime(const Invocation& invocation, const Target& target, Engine& engine, Manifest& manifest, Events& events,
                 std::string target_path)
    : invocation(invocation),
      target(target),
      engine(engine),
      manifest(manifest),
      events(events),
      target_path(std::move(target_path)),
      macros(manifest, target.type),
      catalog(engine.dialect().traits().case_sensitive) {}

Relation Runtime::make_relation(std::string database, std::string schema, std::string identifier) const {
  const Traits& traits = engine.dialect().traits();
  Relation relation{std::move(database), std::move(schema), std::move(identifier)};
  relation.include.database = traits.databases;
  if (!traits.databases) relation.database.clear();
  relation.quote_character = traits.quote_character;
  relation.quote = traits.quoting;
  apply_quoting(relation.quote, manifest.root().settings["quoting"]);
  return relation;
}

Relation Runtime::relation_of(const Node& node) const {
  Relation relation = make_relation(node.database, node.schema, node.alias);
  if (node.type != ResourceType::kSource) {
    apply_quoting(relation.quote, node.config["quoting"]);
    return relation;
  }
  // With one level of names, a source that gives `database` and no `schema` means that one.
  if (!relation.include.database && !node.database.empty() &&
      node.schema == jinja::to_string(node.fields["source_name"]))
    relation.schema = node.database;
  // The project's quoting is for what the project builds.
  relation.quote = engine.dialect().traits().quoting;
  apply_quoting(relation.quote, node.fields["quoting"]);
  relation.external = engine.dialect().external_source(node);
  return relation;
}

Relation Runtime::cte_of(const Node& node) const {
  Relation cte = make_relation("", "", ephemeral_name(node.alias));
  cte.type = "cte";
  cte.quote.identifier = !is_plain_name(cte.identifier);
  return cte;
}

const Value& Runtime::graph() {
  if (graph_.is_none()) graph_ = graph_value(manifest);
  return graph_;
}

void Runtime::show_compiled(const Node& node) {
  const Value& section = graph_[manifest_section(node.type)];
  if (!section[node.unique_id].is_dict() || manifest.find(node.unique_id) != &node) return;
  // A new dict, as another template may be half way through the old one. What templates have put there stays.
  const Value entry = jinja::to_dict(section[node.unique_id]);
  const Value fresh = shared_node_value(node);
  for (const std::string_view key :
       {"depends_on", "compiled_path", "compiled", "compiled_code", "extra_ctes_injected", "extra_ctes"}) {
    if (!fresh[key].is_absent()) entry.as_dict().set(key, fresh[key]);
  }
  section.as_dict().set(node.unique_id, entry);
}

Value target_value(const Target& target, const Engine& engine) {
  Value value = engine.public_settings();
  value.as_dict().update(Value::dict({{"type", target.type},
                                      {"threads", target.threads},
                                      {"name", target.name},
                                      {"target_name", target.name},
                                      {"profile_name", target.profile_name}})
                             .as_dict());
  return value;
}

}  // namespace flowstone
