#include <algorithm>

#include "base/hash.h"
#include "jinja/modules.h"
#include "jinja/ops.h"
#include "project/columns.h"
#include "project/properties.h"
#include "project/records.h"
#include "project/settle.h"
#include "yaml/scalar.h"

namespace flowstone {
namespace {

/// The entry's `config`, with the keys that may also stand beside it.
Value entry_config(const YamlNode& entry) {
  Value config = entry["config"].mapping();
  for (const std::string_view key : {"meta", "docs", "group", "contract", "access"}) {
    if (!entry[key].given()) continue;
    if (!config[key].is_absent()) {
      throw entry[key]
          .error(fmt::format("Found {} dictionary in 'config' dictionary and as top-level key.", key))
          .hint("Keep only the one under 'config'.");
    }
    config = overlay(config, record({{key, entry[key].value()}}));
  }
  return config;
}

void take_config(const Parser& parser, Draft& draft) {
  const Entry& entry = *draft.entry;
  Value config = entry_config(entry.node);
  Value raw = entry.raw["config"].value();
  if (draft.version.given()) {
    config = deep_overlay(config, draft.version["config"].mapping());
    for (const YamlNode& version : entry.raw["versions"].items()) {
      if (jinja::equal(version["v"].value(), draft.version["v"].value())) raw = version["config"].value();
    }
  }
  if (!config.truthy()) return;
  if (draft.own.properties.given()) config = overlay(draft.own.properties.value(), config);
  draft.own.properties = either(entry.node["config"], entry.node).with(config);
  if (draft.node.type != ResourceType::kTest && parser.flag("state_modified_compare_more_unrendered_values", true)) {
    draft.own.raw_properties = deep_overlay(config, raw);
  }
}

/// The deprecation date as an ISO timestamp in UTC.
Value deprecation_date(const YamlNode& given) {
  if (!given.given()) return {};
  const Value moment = given.value().is_string() ? resolve_yaml_scalar(given.value().as_string()) : given.value();
  std::string text = jinja::iso_format(moment).value_or("");
  if (text.empty()) throw given.expected("a date or a timestamp").hint("For example: 2030-01-31");
  if (!contains(text, "T")) text += "T00:00:00";
  return text.ends_with("+00:00") ? text : text + "+00:00";
}

Value time_spine(const YamlNode& given) {
  if (!given.given()) return {};
  Value custom = Value::list();
  for (const YamlNode& item : given["custom_granularities"].items()) {
    custom.as_list().push_back(shaped(item, {{"name", item.require("name").value()}, {"column_name", {}}}));
  }
  return record({{"standard_granularity_column", given.require("standard_granularity_column").text()},
                 {"custom_granularities", custom}});
}

bool is_primary_key(const YamlNode& constraint) { return constraint["type"].text() == "primary_key"; }

/// Finds the model's primary key, and what its foreign keys refer to.
void read_constraints(Draft& draft, const YamlNode& of_model, const std::vector<YamlNode>& columns) {
  std::vector<YamlNode> all = of_model.items();
  const auto declared = std::ranges::find_if(all, is_primary_key);
  Strings key = declared == all.end() ? Strings{} : (*declared)["columns"].texts();
  for (const YamlNode& column : columns) {
    for (const YamlNode& constraint : column["constraints"].items()) {
      all.push_back(constraint);
      if (!is_primary_key(constraint)) continue;
      if (!key.empty()) {
        throw constraint.error("Primary key constraint error: the model has a primary key already.")
            .hint("Declare a key of several columns once, in the model's own 'constraints'.");
      }
      key.push_back(column["name"].text());
    }
  }
  if (!key.empty()) draft.set("primary_key", Value::list_of(sorted_set(key)));
  for (const YamlNode& constraint : all) {
    const YamlNode to = constraint["to"];
    if (constraint["type"].text() != "foreign_key" || !to.given()) continue;
    std::optional<Need> need = read_need(to.text(), to.place());
    if (!need) throw to.expected("a call of ref() or source()").hint("For example: to: ref('customers')");
    draft.needs.push_back(std::move(*need));
  }
}

std::string constraints_repr(std::string_view type, const Value& constraints) {
  Strings parts;
  for (const Value& constraint : constraints.as_list()) {
    parts.push_back(dataclass_repr(type, constraint, "type", "ConstraintType", constraint["type"].as_string()));
  }
  return "[" + join(parts, ", ") + "]";
}

/// The checksum is dbt's, so that `state:modified` can compare the manifests of the two programs.
void seal_contract(const Draft& draft) {
  const Node& node = draft.node;
  const Value& columns = node.fields["columns"];
  if (!columns.truthy() || !node.is_template) {
    throw draft.entry->node.error("Contract enforcement failed: it needs a SQL model whose columns are listed.")
        .hint("List each column with its 'data_type' under 'columns', or do not enforce the contract.");
  }
  Strings names;
  for (const auto& [name, column] : columns.as_dict()) names.emplace_back(name.as_string());
  std::string state;
  for (const std::string& name : sorted_set(names)) {
    state += fmt::format("|{}{}{}", name, jinja::to_string(columns[name]["data_type"]),
                         constraints_repr("ColumnLevelConstraint", columns[name]["constraints"]));
  }
  if (node.materialized() == "table" || node.materialized() == "incremental") {
    state.append(node.materialized()).append(constraints_repr("ModelLevelConstraint", node.fields["constraints"]));
  }
  put(node.fields["contract"], "checksum", sha256(state));
}

void apply_to_model(Draft& draft, const std::vector<YamlNode>& columns) {
  const YamlNode& entry = draft.entry->node;
  const YamlNode& version = draft.version;
  const YamlNode constraints = version["constraints"].value().truthy() ? version["constraints"] : entry["constraints"];
  draft.set("constraints", constraints_value(constraints, true));
  read_constraints(draft, constraints, columns);
  draft.set("deprecation_date", deprecation_date((version.given() ? version : entry)["deprecation_date"]));
  if (!version.given()) draft.set("time_spine", time_spine(entry["time_spine"]));
  if (draft.node.fields["contract"]["enforced"].truthy()) seal_contract(draft);
}

Value signature_of(const YamlNode& function) {
  Value arguments = Value::list();
  for (const YamlNode& argument : function["arguments"].items()) {
    arguments.as_list().push_back(shaped(argument, {{"name", argument.require("name").value()},
                                                    {"data_type", argument.require("data_type").value()},
                                                    {"description", {}},
                                                    {"default_value", {}}}));
  }
  const YamlNode returns = function["returns"];
  return record({{"arguments", arguments},
                 {"returns", returns.given() ? shaped(returns, {{"data_type", {}}, {"description", {}}}) : Value()}});
}

void apply_to_function(const Draft& draft) {
  const YamlNode& entry = draft.entry->node;
  entry.require("returns").require("data_type");
  draft.node.fields.as_dict().update(signature_of(entry).as_dict());
  Value overloads = Value::list();
  for (const YamlNode& overload : entry["overloads"].items()) {
    const Value rest = shaped(overload, {{"defined_in", overload.require("defined_in").text()}, {"description", {}}});
    overloads.as_list().push_back(overlay(rest, signature_of(overload)));
  }
  draft.set("overloads", overloads);
}

void apply_properties(Worker& worker, Draft& draft) {
  const YamlNode& entry = draft.entry->node;
  const Describer describe{worker, *draft.package, draft.node.enabled()};
  const YamlNode own_description = draft.version["description"];
  draft.set("patch_path", draft.entry->patch_path());
  describe.into(draft.node.fields, own_description.value().truthy() ? own_description : entry["description"]);
  if (draft.node.type == ResourceType::kTest) return;
  warn_of_near_keys(worker.parser, entry,
                    {"name", "description", "config", "columns", "data_tests", "tests", "constraints", "versions",
                     "version", "latest_version", "deprecation_date", "access", "meta", "docs", "tags", "metrics"});
  const std::vector<YamlNode> columns = columns_of(entry, draft.version);
  draft.set("columns", columns_value(columns, describe));
  if (draft.node.type == ResourceType::kModel) apply_to_model(draft, columns);
  if (draft.node.type == ResourceType::kFunction) apply_to_function(draft);
}

}  // namespace

void apply_entry(Worker& worker, Draft& draft) {
  try {
    if (draft.entry != nullptr) take_config(worker.parser, draft);
    settle(worker, draft);
    if (draft.entry != nullptr) apply_properties(worker, draft);
    draft.record_needs();
  } catch (Error& error) {
    draft.blame(error);
    throw;
  }
}

}  // namespace flowstone
