#include "jinja/ops.h"
#include "project/columns.h"
#include "project/declarations.h"
#include "project/records.h"
#include "project/settle.h"

namespace flowstone {
namespace {

/// Builds the entities, dimensions and measures of one semantic model.
struct Elements {
  Value common(const YamlNode& given, Entries own_keys) const {
    given.require("name");
    Value element = overlay(shaped(given, {{"name", {}}, {"label", {}}}), shaped(given, own_keys));
    const YamlNode expression = given["expr"];
    put(element, "expr", expression.given() ? Value(jinja::to_string(expression.value())) : Value());
    put(element, "description", given["description"].given() ? describe(given["description"]) : Value());
    put(element, "config", record({{"meta", overlay(meta, given["config"]["meta"].mapping())}}));
    return element;
  }

  Value entity(const YamlNode& given) const {
    return common(given, {{"type", given.require("type").text()}, {"role", {}}});
  }

  Value dimension(const YamlNode& given) const {
    Value element = common(
        given, {{"type", given.require("type").text()}, {"is_partition", false}, {"metadata", {}}, {"datatype", {}}});
    const YamlNode parameters = either(given["type_params"], given);
    const YamlNode grain = either(parameters["time_granularity"], parameters["granularity"]);
    const YamlNode validity = parameters["validity_params"];
    const Value window = validity.given() ? shaped(validity, {{"is_start", false}, {"is_end", false}}) : Value();
    put(element, "type_params",
        grain.given() ? record({{"time_granularity", lower(grain.text())}, {"validity_params", window}}) : Value());
    return element;
  }

  Value measure(const YamlNode& given) const {
    Value element = common(given, {{"agg", given.require("agg").text()}, {"agg_time_dimension", {}}});
    const YamlNode parameters = given["agg_params"];
    const YamlNode window = given["non_additive_dimension"];
    put(element, "create_metric", false);
    put(element, "agg_params",
        parameters.given()
            ? shaped(parameters,
                     {{"percentile", {}}, {"use_discrete_percentile", false}, {"use_approximate_percentile", false}})
            : Value());
    put(element, "non_additive_dimension",
        window.given() ? shaped(window, {{"name", {}}, {"window_choice", {}}, {"window_groupings", Value::list()}})
                       : Value());
    return element;
  }

  Value all(const YamlNode& list, Value (Elements::*make)(const YamlNode&) const) const {
    Value made = Value::list();
    for (const YamlNode& item : list.items()) made.as_list().push_back((this->*make)(item));
    return made;
  }

  Describer describe;
  Value meta;
};

/// What `create_metric: true` stands for.
Entry measure_metric(const Entry& entry, const YamlNode& measure, const Value& config) {
  const std::string name = measure["name"].text();
  const Value parameters = record({{"measure", name}, {"expr", either(measure["expr"], measure["name"]).value()}});
  const Value metric =
      overlay(shaped(measure, {{"label", name}, {"description", "Metric created from measure " + name}}),
              record({{"type", "simple"},
                      {"type_params", parameters},
                      {"config", record({{"enabled", config["enabled"]}, {"meta", config["meta"]}})}}));
  return {entry.file, "metrics", name, measure, measure.with(metric)};
}

/// The dimensions or entities of a model's columns, and then the derived ones, as `semantic_models:` would list them.
Value column_elements(const YamlNode& model, std::string_view role, std::string_view plural) {
  Value elements = Value::list();
  for (const YamlNode& column : columns_of(model)) {
    const YamlNode given = column[role];
    if (!given.given()) continue;
    const Value meta =
        overlay(overlay(column["meta"].mapping(), column["config"]["meta"].value()), given["config"]["meta"].value());
    Value element = shaped(column, {{"name", {}}, {"description", ""}});
    if (given.value().is_dict()) {
      element = overlay(overlay(element, shaped(column, {{"granularity", {}}})), given.value());
      if (!jinja::equal(element["name"], column["name"].value())) put(element, "expr", column["name"].value());
    } else {
      put(element, "type", given.text());
    }
    put(element, "config", record({{"meta", meta}}));
    elements.as_list().push_back(element);
  }
  for (const YamlNode& derived : model["derived_semantics"][plural].items())
    elements.as_list().push_back(derived.value());
  return elements;
}

}  // namespace

void add_semantic_model(Worker& worker, const Entry& entry, Drafts& drafts) {
  const YamlNode& given = entry.node;
  Draft& draft = declare(drafts, ResourceType::kSemanticModel, entry);
  configure(worker, draft);
  const Elements elements{{worker, *draft.package, draft.node.enabled()}, draft.node.config["meta"]};
  draft.set("model", given.require("model").text());
  draft.set("description", given["description"].given() ? elements.describe(given["description"]) : Value());
  for (const std::string_view key : {"label", "primary_entity"}) draft.set(key, text_or_none(given[key].text()));
  if (given["defaults"].given()) draft.set("defaults", shaped(given["defaults"], {{"agg_time_dimension", {}}}));
  draft.set("entities", elements.all(given["entities"], &Elements::entity));
  draft.set("dimensions", elements.all(given["dimensions"], &Elements::dimension));
  draft.set("measures", elements.all(given["measures"], &Elements::measure));
  add_needs(worker, draft, given["model"]);
  draft.record_needs();
  for (const YamlNode& measure : given["measures"].items()) {
    if (measure["create_metric"].flag(false))
      add_metric(worker, measure_metric(entry, measure, draft.node.config), {}, drafts);
  }
}

void add_model_semantics(Worker& worker, const Entry& entry, Drafts& drafts) {
  const YamlNode& model = entry.node;
  const YamlNode declared = model["semantic_model"];
  const bool wanted = declared.value().is_dict() ? declared["enabled"].flag(true) : declared.flag(false);
  if (!wanted || entry.subjects.front() == nullptr) return;
  const std::string name = declared["name"].given() ? declared["name"].text() : entry.name;
  Value config = overlay(declared["config"].mapping(), {});
  if (declared["group"].given()) put(config, "group", declared["group"].value());
  const Value defaults = shaped(model, {{"agg_time_dimension", {}}});
  const Value whole = overlay(shaped(model, {{"description", ""}, {"primary_entity", {}}}),
                              record({{"name", name},
                                      {"model", fmt::format("ref('{}')", entry.name)},
                                      {"config", config},
                                      {"defaults", defaults},
                                      {"entities", column_elements(model, "entity", "entities")},
                                      {"dimensions", column_elements(model, "dimension", "dimensions")}}));
  add_semantic_model(worker, {entry.file, "semantic_models", name, declared, declared.with(whole)}, drafts);
  for (const YamlNode& metric : model["metrics"].items()) {
    add_metric(worker, {entry.file, "metrics", metric.require("name").text(), metric, metric},
               overlay(defaults, record({{"name", name}})), drafts);
  }
}

}  // namespace flowstone
