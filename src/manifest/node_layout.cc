#include "manifest/node_layout.h"

#include <algorithm>
#include <array>

#include "jinja/json.h"

namespace flowstone {
namespace {

using Member = NodeLayout::Member;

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

constexpr std::array<std::pair<std::string_view, Member>, 16> kMembers{{
    {"database", Member::kDatabase},
    {"schema", Member::kSchema},
    {"name", Member::kName},
    {"package_name", Member::kPackageName},
    {"path", Member::kPath},
    {"original_file_path", Member::kOriginalFilePath},
    {"unique_id", Member::kUniqueId},
    {"fqn", Member::kFqn},
    {"config", Member::kConfig},
    {"alias", Member::kAlias},
    {"identifier", Member::kAlias},
    {"tags", Member::kTags},
    {"raw_code", Member::kRawCode},
    {"build_path", Member::kBuildPath},
    {"compiled_path", Member::kCompiledPath},
    {"depends_on", Member::kDependsOn},
}};

constexpr std::array<std::string_view, 4> kShared{"config", "unrendered_config", "docs", "created_at"};

Value defaults_of(ResourceType type, bool is_generic_test) {
  const bool parsed = manifest_section(type) == "nodes" || type == ResourceType::kFunction;
  const bool source = type == ResourceType::kSource;
  std::string text = "{";
  text.append(parsed || source ? kRelation : "").append(kIdentity).append(parsed ? kParsed : "");
  text.append(parsed && type != ResourceType::kSeed ? kCode : "").append(own_keys(type));
  text.append(is_generic_test ? kGenericTest : "").append(source ? "" : R"("depends_on": null,)");
  text.back() = '}';
  Value defaults = jinja::from_json(text);
  defaults.as_dict().set("resource_type", resource_type_name(type));
  return defaults;
}

void fill(NodeLayout& layout, const Value& defaults) {
  for (const auto& [name, fallback] : defaults.as_dict()) {
    const auto* const member = std::ranges::find(kMembers, name.as_string(), &decltype(kMembers)::value_type::first);
    const std::string label = "," + jinja::to_json(name) + ":";
    const Value key = Value::interned(name.as_string());
    layout.positions.set_key(key, layout.keys.size());
    layout.keys.push_back({key, member == kMembers.end() ? Member::kNone : member->second, fallback,
                           label + jinja::to_json(fallback, {.compact = true}), label.size(),
                           std::ranges::count(kShared, name.as_string()) > 0});
  }
}

}  // namespace

const NodeLayout& NodeLayout::of(const Node& node) {
  thread_local std::array<NodeLayout, kResourceTypeCount + 1> layouts;
  const bool generic = node.type == ResourceType::kTest && node.is_generic_test();
  NodeLayout& layout = layouts.at(generic ? kResourceTypeCount : static_cast<std::size_t>(node.type));
  if (layout.keys.empty()) fill(layout, defaults_of(node.type, generic));
  return layout;
}

}  // namespace flowstone
