#include "report/semantic_manifest.h"

#include "base/files.h"
#include "jinja/ops.h"
#include "report/json_text.h"

namespace flowstone {
namespace {

/// Before models could be marked with `time_spine`, it was the one of this name.
constexpr std::string_view kOldTimeSpine = "metricflow_time_spine";

Value or_none(const Value& value) { return value.is_absent() ? Value() : value; }

/// `keys` are between spaces.
Value definitions(const Manifest& manifest, ResourceType type, std::string_view keys) {
  Value list = Value::list();
  for (const Node& node : manifest.nodes) {
    if (node.type != type) continue;
    const Value whole = shared_node_value(node);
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

Value project_configuration(const Manifest& manifest, bool has_semantic_models) {
  const Value spines = Value::list();
  const Value old_spines = Value::list();
  for (const Node& node : manifest.nodes) {
    if (node.type != ResourceType::kModel) continue;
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
  const Value models = definitions(manifest, kSemanticModel,
                                   "name defaults description node_relation primary_entity entities measures "
                                   "dimensions label metadata config");
  const Value whole = Value::dict(
      {{"semantic_models", models},
       {"metrics", definitions(manifest, kMetric,
                               "name description type type_params filter metadata label config time_granularity")},
       {"project_configuration", project_configuration(manifest, models.truthy())},
       {"saved_queries",
        definitions(manifest, kSavedQuery, "name query_params description metadata label exports tags")}});
  std::string text;
  append_scrubbed_json(text, whole);
  replace_file(path, text);
}

}  // namespace flowstone
