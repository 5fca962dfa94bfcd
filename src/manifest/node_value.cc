#include <array>

#include "jinja/json.h"
#include "jinja/ops.h"
#include "manifest/node.h"

// The keys that manifest schema v12 has for each resource type, with their defaults.
namespace flowstone {
namespace {

constexpr std::string_view kRelation = R"("database": null, "schema": null,)";
constexpr std::string_view kIdentity = R"(
  "name": "", "resource_type": "", "package_name": "", "path": "", "original_file_path": "", "unique_id": "",
  "fqn": [], "config": {}, "created_at": 0.0,)";
constexpr std::string_view kParsed = R"(
  "alias": "", "checksum": {"name": "none", "checksum": ""}, "tags": [], "description": "", "columns": {}, "meta": {},
  "group": null, "docs": {"show": true, "node_color": null}, "patch_path": null, "build_path": null,
  "unrendered_config": {}, "relation_name": null, "raw_code": "", "doc_blocks": [],)";
constexpr std::string_view kCode = R"(
  "language": "sql", "refs": [], "sources": [], "metrics": [], "functions": [], "compiled_path": null,
  "contract": {"enforced": false, "alias_types": true, "checksum": null},)";
constexpr std::string_view kGenericTest = R"(
  "column_name": null, "file_key_name": null, "attached_node": null, "test_metadata": {},)";

std::string_view own_keys(ResourceType type) {
  switch (type) {
    case ResourceType::kModel:
      return R"("access": "protected", "constraints": [], "version": null, "latest_version": null,
        "deprecation_date": null, "primary_key": [], "time_spine": null,)";
    case ResourceType::kSeed:
      return R"("root_path": null,)";
    case ResourceType::kOperation:
      return R"("index": null,)";
    case ResourceType::kFunction:
      return R"("returns": {"data_type": "INVALID_TYPE", "description": null}, "arguments": [], "overloads": [],)";
    case ResourceType::kSource:
      return R"("source_name": "", "source_description": "", "loader": "", "identifier": "",
        "quoting": {"database": null, "schema": null, "identifier": null, "column": null},
        "loaded_at_field": null, "loaded_at_query": null, "freshness": null, "external": null, "description": "",
        "columns": {}, "meta": {}, "source_meta": {}, "tags": [], "patch_path": null, "unrendered_config": {},
        "relation_name": null, "unrendered_database": null, "unrendered_schema": null, "doc_blocks": [],)";
    case ResourceType::kExposure:
      return R"("type": "", "owner": {}, "description": "", "label": null, "maturity": null, "meta": {}, "tags": [],
        "unrendered_config": {}, "url": null, "refs": [], "sources": [], "metrics": [],)";
    case ResourceType::kUnitTest:
      return R"("model": "", "given": [], "expect": {}, "description": "", "overrides": null, "checksum": null,
        "schema": null, "versions": null, "version": null,)";
    case ResourceType::kMetric:
      return R"("description": "", "label": "", "type": "", "type_params": {}, "filter": null, "metadata": null,
        "time_granularity": null, "unrendered_config": {}, "sources": [], "refs": [], "metrics": [], "group": null,
        "meta": {}, "tags": [],)";
    case ResourceType::kSemanticModel:
      return R"("model": "", "node_relation": null, "description": null, "label": null, "defaults": null,
        "entities": [], "measures": [], "dimensions": [], "metadata": null, "refs": [], "unrendered_config": {},
        "primary_entity": null, "group": null,)";
    case ResourceType::kSavedQuery:
      return R"("query_params": {}, "exports": [], "description": null, "label": null, "metadata": null,
        "unrendered_config": {}, "group": null, "refs": [], "tags": [],)";
    default:
      return "";
  }
}

/// The keys of one kind of node, and which of those that are members of Node it has.
struct Layout {
  Value defaults = Value::dict();
  Value type_name;
  bool has_database = false;
  bool has_schema = false;
  bool has_alias = false;
  bool has_tags = false;
  bool has_code = false;
};

Layout make_layout(ResourceType type, std::string_view extra_keys) {
  const bool parsed = manifest_section(type) == "nodes" || type == ResourceType::kFunction;
  const bool source = type == ResourceType::kSource;
  Layout layout;
  layout.has_code = parsed && type != ResourceType::kSeed;
  std::string text = "{";
  text.append(parsed || source ? kRelation : "").append(kIdentity).append(parsed ? kParsed : "");
  text.append(layout.has_code ? kCode : "").append(own_keys(type)).append(extra_keys);
  text.back() = '}';
  const Value keys = jinja::from_json(text);
  jinja::Dict& defaults = layout.defaults.as_dict();
  for (const auto& [key, value] : keys.as_dict()) defaults.set_key(Value::interned(key.as_string()), value);
  if (!source) defaults.set_key(Value::interned("depends_on"), Value());
  layout.type_name = Value::interned(resource_type_name(type));
  layout.has_database = defaults.contains("database");
  layout.has_schema = defaults.contains("schema");
  layout.has_alias = parsed;
  layout.has_tags = defaults.contains("tags");
  return layout;
}

const Layout& layout_of(const Node& node) {
  // One set for each thread, so that threads do not contend for the reference counts of the defaults.
  thread_local std::array<Layout, kResourceTypeCount + 1> layouts;
  const bool generic = node.type == ResourceType::kTest && node.is_generic_test();
  Layout& layout = layouts.at(generic ? kResourceTypeCount : static_cast<std::size_t>(node.type));
  if (layout.type_name.is_none()) layout = make_layout(node.type, generic ? kGenericTest : "");
  return layout;
}

Value text_or_none(const std::string& text) { return text.empty() ? Value() : Value(text); }

Value depends_on_value(const Node& node) {
  static const Value macros = Value::interned("macros");
  static const Value nodes = Value::interned("nodes");
  Value value = Value::dict();
  value.as_dict().reserve(2);
  value.as_dict().set_key(macros, Value::list_of(node.depends_on_macros));
  if (node.type != ResourceType::kSeed) value.as_dict().set_key(nodes, Value::list_of(node.depends_on));
  return value;
}

void add_compiled(jinja::Dict& out, const Compiled& compiled) {
  Value ctes = Value::list();
  for (const std::string& id : compiled.ephemeral) ctes.as_list().push_back(Value::dict({{"id", id}, {"sql", ""}}));
  out.set("compiled_path", text_or_none(compiled.path));
  out.set("compiled", true);
  out.set("compiled_code", compiled.code);
  out.set("extra_ctes_injected", true);
  out.set("extra_ctes", ctes);
}

}  // namespace

Value shared_node_value(const Node& node) {
  const Layout& layout = layout_of(node);
  Value value = Value::dict();
  jinja::Dict& out = value.as_dict();
  out.update(layout.defaults.as_dict());
  out.set("name", node.name);
  out.set("resource_type", layout.type_name);
  out.set("package_name", node.package_name);
  out.set("path", node.path);
  out.set("original_file_path", node.original_file_path);
  out.set("unique_id", node.unique_id);
  out.set("fqn", Value::list_of(node.fqn));
  out.set("config", node.config);
  if (layout.has_database) out.set("database", node.database);
  if (layout.has_schema) out.set("schema", text_or_none(node.schema));
  if (layout.has_alias) out.set("alias", node.alias);
  if (layout.has_tags && !node.tags.empty()) out.set("tags", Value::list_of(node.tags));
  if (node.type == ResourceType::kSource) {
    out.set("identifier", node.alias);
  } else {
    out.set("depends_on", depends_on_value(node));
  }
  if (layout.has_code && node.source) out.set("raw_code", node.source->text);
  if (layout.has_code && node.compiled.done) add_compiled(out, node.compiled);
  if (layout.has_alias && !node.compiled.build_path.empty()) out.set("build_path", node.compiled.build_path);
  out.update(node.fields.as_dict());
  return value;
}

Value node_value(const Node& node) { return jinja::deep_copy(shared_node_value(node)); }

}  // namespace flowstone
