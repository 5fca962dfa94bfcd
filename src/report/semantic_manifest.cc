#include "report/semantic_manifest.h"

#include <array>

#include "base/files.h"
#include "jinja/ops.h"
#include "report/json_text.h"

namespace flowstone {
namespace {

/// By type.
using Nodes = std::array<std::vector<const Node*>, kResourceTypeCount>;

/// Before models could be marked with `time_spine`, it was the one of this name.
constexpr std::string_view kOldTimeSpine = "metricflow_time_spine";

/// `keys` are between spaces.
Value definitions(const Nodes& nodes, ResourceType type, std::string_view keys) {
  Value list = Value::list();
  for (const Node* node : nodes.at(static_cast<std::size_t>(type))) {
    const Value whole = shared_node_value(*node);
    const Value& part = list.as_list().emplace_back(Value::dict());
    for (const std::string& key : split(keys, ' ')) part.as_dict().set(key, or_none(whole[key]));
    if (part["config"].is_dict())
      part.as_dict().set("config", Value::dict({{"meta", or_none(whole["config"]["meta"])}}));
  }
  return list;
}

Value time_spine(const Node& model) {
  const Value& spine = model.fields["time_spine"];
  const Value& column = spine["standard_granularity_column"];
  const Value& granularity = model.fields["columns"][jinja::to_string(column)]["granularity"];
  const Value relation = Value::dict({{"alias", model.alias},
                                      {"schema_name", model.schema},
                                      {"database", model.database},
                                      {"relation_name", or_none(model.fields["relation_name"])}});
  const Value& custom = spine["custom_granularities"];
  return Value::dict(
      {{"node_relation", relation},
       {"primary_column", Value::dict({{"name", or_none(column)}, {"time_granularity", or_none(granularity)}})},
       {"custom_granularities", custom.is_list() ? custom : Value::list()}});
}

Value project_configuration(const Nodes& nodes, bool has_semantic_models) {
  const Value spines = Value::list();
  const Value old_spines = Value::list();
  for (const Node* model : nodes.at(static_cast<std::size_t>(ResourceType::kModel))) {
    const Node& node = *model;
    if (node.fields["time_spine"].is_dict()) {
      spines.as_list().push_back(time_spine(node));
    } else if (has_semantic_models && node.name == kOldTimeSpine) {
      old_spines.as_list().push_back(Value::dict(
          {{"location", or_none(node.fields["relation_name"])}, {"column_name", "date_day"}, {"grain", "day"}}));
    }
  }
  return Value::dict({{"time_spine_table_configurations", old_spines}, {"metadata", Value()}, {"time_spines", spines}});
}

}  // namespace

void write_semantic_manifest(const std::string& path, const Manifest& manifest) {
  using enum ResourceType;
  Nodes nodes;
  for (const Node& node : manifest.nodes) nodes.at(static_cast<std::size_t>(node.type)).push_back(&node);
  const Value models = definitions(nodes, kSemanticModel,
                                   "name defaults description node_relation primary_entity entities measures "
                                   "dimensions label metadata config");
  const Value whole = Value::dict(
      {{"semantic_models", models},
       {"metrics",
        definitions(nodes, kMetric, "name description type type_params filter metadata label config time_granularity")},
       {"project_configuration", project_configuration(nodes, models.truthy())},
       {"saved_queries",
        definitions(nodes, kSavedQuery, "name query_params description metadata label exports tags")}});
  std::string text;
  append_scrubbed_json(text, whole);
  replace_file(path, text);
}

}  // namespace flowstone
