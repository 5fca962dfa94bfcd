#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "jinja/ops.h"
#include "project/declarations.h"
#include "project/docs.h"
#include "project/records.h"
#include "project/settle.h"

namespace flowstone {
namespace {

/// How many metrics may be built one on another.
constexpr int kLongestMetricChain = 200;

Value filter_value(const YamlNode& given) {
  if (!given.given()) return {};
  Value filters = Value::list();
  for (const std::string& sql : given.texts()) filters.as_list().push_back(record({{"where_sql_template", sql}}));
  return record({{"where_filters", filters}});
}

/// Parses a metric's window from text such as "7 days".
Value window_value(const YamlNode& given) {
  if (!given.given()) return {};
  Strings parts = split(lower(given.text()), ' ');
  int count = 0;
  if (parts.size() != 2 || *std::from_chars(parts[0].data(), parts[0].data() + parts[0].size(), count).ptr != '\0') {
    throw given.expected("a count and a granularity").hint("For example: 28 days");
  }
  constexpr std::string_view kPlurals =
      " nanoseconds microseconds milliseconds seconds minutes hours days weeks months quarters years ";
  if (contains(kPlurals, " " + parts[1] + " ")) parts[1].pop_back();
  return record({{"count", count}, {"granularity", parts[1]}});
}

/// An input is a name, or a mapping that has one.
Value input_value(const YamlNode& given, Entries own_keys) {
  if (!given.given()) return {};
  const YamlNode whole = given.value().is_string() ? given.with(record({{"name", given.value()}})) : given;
  const Value common = record({{"name", whole.require("name").text()},
                               {"filter", filter_value(whole["filter"])},
                               {"alias", or_none(whole["alias"].value())}});
  return overlay(common, shaped(whole, own_keys));
}

/// Builds `type_params`, and notes the metrics and measures in them. Since dbt 1.12 they may also stand in the metric
/// itself, under slightly different names.
class Parameters {
 public:
  Parameters(Draft& draft, const YamlNode& metric)
      : draft_(draft), metric_(metric), given_(either(metric["type_params"], metric)) {}

  Value value(const std::string& type, const Value& semantic_model) {
    const bool nested = metric_["type_params"].given();
    Value inputs = Value::list();
    for (const YamlNode& item : either(given_["metrics"], given_["input_metrics"]).items())
      inputs.as_list().push_back(metric(item));
    return record({{"measure", measure(given_["measure"])},
                   {"input_measures", measures_},
                   {"numerator", metric(given_["numerator"])},
                   {"denominator", metric(given_["denominator"])},
                   {"expr", given_["expr"].given() ? Value(jinja::to_string(given_["expr"].value())) : Value()},
                   {"window", nested ? window_value(given_["window"]) : Value()},
                   {"grain_to_date", nested ? or_none(given_["grain_to_date"].value()) : Value()},
                   {"metrics", inputs},
                   {"conversion_type_params", type == "conversion" ? conversion() : Value()},
                   {"cumulative_type_params", type == "cumulative" ? cumulative() : Value()},
                   {"metric_aggregation_params", metric_["agg"].given() ? aggregation(semantic_model) : Value()},
                   {"fill_nulls_with", {}},
                   {"join_to_timespine", metric_["join_to_timespine"].flag(false)},
                   {"is_private", nested ? Value() : Value(metric_["hidden"].flag(false))}});
  }

 private:
  Value measure(const YamlNode& given) {
    Value input = input_value(given, {{"join_to_timespine", false}, {"fill_nulls_with", {}}});
    if (input.is_dict() && !jinja::contains(measures_, input)) measures_.as_list().push_back(input);
    return input;
  }

  Value metric(const YamlNode& given) {
    Value input = input_value(given, {{"offset_to_grain", {}}});
    if (input.is_none()) return input;
    put(input, "offset_window", window_value(given["offset_window"]));
    draft_.needs.push_back({ResourceType::kMetric, {"", std::string(input["name"].as_string())}, given.place()});
    return input;
  }

  Value conversion() {
    const YamlNode given = either(given_["conversion_type_params"], given_);
    Value made = shaped(
        given,
        {{"entity", given.require("entity").text()}, {"calculation", "conversion_rate"}, {"constant_properties", {}}});
    for (const std::string_view key : {"base_measure", "conversion_measure"}) put(made, key, measure(given[key]));
    for (const std::string_view key : {"base_metric", "conversion_metric"}) put(made, key, metric(given[key]));
    put(made, "window", window_value(given["window"]));
    return made;
  }

  Value cumulative() {
    const YamlNode given = either(given_["cumulative_type_params"], given_);
    Value made = shaped(given, {{"grain_to_date", or_none(given_["grain_to_date"].value())}, {"period_agg", "first"}});
    put(made, "window", window_value(either(given["window"], given_["window"])));
    put(made, "metric", metric(given["input_metric"]));
    return made;
  }

  Value aggregation(const Value& semantic_model) {
    if (semantic_model.is_none()) {
      throw metric_["agg"]
          .error("A simple metric must be attached to a semantic model.")
          .hint("Move it under its model's 'metrics'.");
    }
    draft_.needs.push_back({ResourceType::kSemanticModel, {"", jinja::to_string(semantic_model["name"])}});
    const std::string kind = lower(metric_["percentile_type"].text());
    const YamlNode window = metric_["non_additive_dimension"];
    Value made = shaped(metric_, {{"agg", {}}, {"agg_time_dimension", semantic_model["agg_time_dimension"]}});
    put(made, "semantic_model", semantic_model["name"]);
    put(made, "agg_params",
        record({{"percentile", or_none(metric_["percentile"].value())},
                {"use_discrete_percentile", kind == "discrete"},
                {"use_approximate_percentile", kind == "continuous"}}));
    put(made, "non_additive_dimension",
        window.given() ? record({{"name", window.require("name").text()},
                                 {"window_choice", window.require("window_agg").text()},
                                 {"window_groupings", Value::list_of(window["group_by"].texts())}})
                       : Value());
    return made;
  }

  Draft& draft_;
  YamlNode metric_;
  YamlNode given_;
  Value measures_ = Value::list();
};

Value export_value(Worker& worker, const Draft& query, const YamlNode& given) {
  const Value config = overlay(query.node.config, given["config"].mapping());
  const YamlNode settings = given["config"].with(config);
  Draft named{.package = query.package};
  named.node.name = given.require("name").text();
  named.node.package_name = query.node.package_name;
  prepare(worker, named);
  const Value alias = text_or_none(settings["alias"].text());
  name_relation(worker, named, {record({{"database", text_or_none(settings["database"].text())}, {"alias", alias}})});
  const YamlNode schema = either(settings["schema_name"], settings["schema"]);
  return record({{"name", named.node.name},
                 {"config", record({{"export_as", settings.require("export_as").one_of({"table", "view"})},
                                    {"schema_name", schema.given() ? schema.text() : named.node.schema},
                                    {"alias", alias.is_none() ? named.node.alias : alias},
                                    {"database", named.node.database}})},
                 {"unrendered_config", given["config"].mapping()}});
}

/// Gives a metric the measures of the metrics that it is built on.
void inherit_measures(const Manifest& manifest, const Node& metric, std::unordered_set<const Node*>& done, int depth) {
  // A cycle is reported with its path when the graph is built.
  if (!done.insert(&metric).second) return;
  if (depth > kLongestMetricChain) {
    throw parsing_error("More than {} metrics are built one on another.", kLongestMetricChain)
        .at(metric.place)
        .hint("Shorten the chain.");
  }
  const Value& own = metric.fields["type_params"]["input_measures"];
  for (const std::string& id : metric.depends_on) {
    const Node& input = *manifest.find(id);
    if (input.type != ResourceType::kMetric || &input == &metric) continue;
    inherit_measures(manifest, input, done, depth + 1);
    for (const Value& measure : input.fields["type_params"]["input_measures"].as_list()) {
      if (!jinja::contains(own, measure)) own.as_list().push_back(measure);
    }
  }
}

}  // namespace

void add_metric(Worker& worker, const Entry& entry, const Value& semantic_model, Drafts& drafts) {
  const YamlNode& given = entry.node;
  Draft& draft = declare(drafts, ResourceType::kMetric, entry);
  draft.set("meta", given["meta"].mapping());
  configure(worker, draft);
  draft.node.tags = given["tags"].texts();
  const YamlNode written = given["type"].with(given["type"].given() ? lower(given["type"].text()) : "simple");
  const std::string type = written.one_of({"simple", "ratio", "derived", "cumulative", "conversion"});
  draft.set("type", type);
  draft.set("type_params", Parameters(draft, given).value(type, semantic_model));
  draft.set("description", Describer{worker, *draft.package, draft.node.enabled()}(given["description"]));
  draft.set("label", given["label"].given() ? given["label"].text() : entry.name);
  draft.set("filter", filter_value(given["filter"]));
  draft.set("time_granularity", or_none(given["time_granularity"].value()));
}

void add_saved_query(Worker& worker, const Entry& entry, Drafts& drafts) {
  const YamlNode& given = entry.node;
  Draft& draft = declare(drafts, ResourceType::kSavedQuery, entry);
  draft.node.tags = given["tags"].texts();
  configure(worker, draft);
  draft.node.tags = sorted_set(draft.node.tags);
  const YamlNode query = given.require("query_params");
  const Value parameters = shaped(
      query, {{"metrics", Value::list()}, {"group_by", Value::list()}, {"order_by", Value::list()}, {"limit", {}}});
  put(parameters, "where", filter_value(query["where"]));
  draft.set("query_params", parameters);
  for (const YamlNode& metric : query["metrics"].items()) {
    draft.needs.push_back({ResourceType::kMetric, {"", metric.text()}, metric.place()});
  }
  const Describer describe{worker, *draft.package, draft.node.enabled()};
  if (given["description"].given()) draft.set("description", describe(given["description"]));
  draft.set("label", text_or_none(given["label"].text()));
  Value exports = Value::list();
  for (const YamlNode& item : given["exports"].items()) exports.as_list().push_back(export_value(worker, draft, item));
  draft.set("exports", exports);
}

void link_metrics(Manifest& manifest) {
  Value owners = Value::dict();
  for (const Node& node : manifest.nodes) {
    if (node.type != ResourceType::kSemanticModel) continue;
    for (const Value& measure : node.fields["measures"].as_list())
      owners.as_dict().set(jinja::to_string(measure["name"]), node.unique_id);
  }
  for (Node& node : manifest.nodes) {
    if (node.type != ResourceType::kMetric) continue;
    for (const Value& measure : node.fields["type_params"]["input_measures"].as_list()) {
      const std::string_view name = measure["name"].as_string();
      if (owners[name].is_absent()) {
        throw parsing_error("A semantic model having a measure `{}` does not exist but was referenced.", name)
            .at(node.place)
            .hint("Add the measure to an enabled semantic model, or correct its name.");
      }
      add_missing(node.depends_on, {std::string(owners[name].as_string())});
    }
  }
  std::unordered_set<const Node*> done;
  for (const Node& node : manifest.nodes) {
    if (node.type == ResourceType::kMetric) inherit_measures(manifest, node, done, 0);
  }
}

}  // namespace flowstone
