#include "project/sources.h"

#include <algorithm>

#include "project/columns.h"
#include "project/config_rules.h"
#include "project/generic_tests.h"
#include "project/records.h"
#include "project/settle.h"

namespace flowstone {
namespace {

bool is_override(const Entry& entry) { return entry.section == "sources" && entry.node["overrides"].given(); }

bool overrides(const Entry& patch, const Entry& source) {
  return source.section == "sources" && !is_override(source) && patch.name == source.name &&
         patch.node["overrides"].text() == source.file->package->name;
}

YamlNode table_named(const YamlNode& source, const std::string& name) {
  for (const YamlNode& table : source["tables"].items()) {
    if (table["name"].text() == name) return table;
  }
  return {};
}

/// Applies an override to a source. Each key that the override gives replaces the original's value completely.
YamlNode overridden(const YamlNode& original, const YamlNode& patch) {
  if (!patch.given()) return original;
  Value merged = overlay(original.value(), {});
  for (const YamlNode& entry : patch.entries()) {
    const bool is_own = entry.key() == "overrides" || entry.key() == "tables";
    if (!is_own && (entry.given() || entry.key() == "freshness")) merged.as_dict().set(entry.key(), entry.value());
  }
  return original.with(merged);
}

bool is_set(const Value& threshold) { return !threshold["count"].is_nothing() && !threshold["period"].is_nothing(); }
bool has_threshold(const Value& freshness) {
  return is_set(freshness["warn_after"]) || is_set(freshness["error_after"]);
}

/// Each level changes the thresholds that it names, and null turns off what came before.
Value merged_freshness(const YamlNode& source, const YamlNode& table) {
  Value merged = freshness_value({});
  for (const YamlNode& level :
       {source["freshness"], source["config"]["freshness"], table["freshness"], table["config"]["freshness"]}) {
    Value next;
    try {
      if (!level.value().is_none()) next = freshness_value(level.mapping());
    } catch (Error& error) {
      throw std::move(error).at(level.place());
    }
    if (merged.is_none() || next.is_none()) {
      merged = has_threshold(next) ? next : Value();
      continue;
    }
    for (const std::string_view key : {"warn_after", "error_after"}) {
      if (next[key].is_none() || is_set(next[key])) put(merged, key, next[key]);
    }
    if (!next["filter"].is_none()) put(merged, "filter", next["filter"]);
  }
  return merged;
}

/// `loaded_at_field` and `loaded_at_query`, of which one level may have only one.
std::pair<Value, Value> loaded_at(const YamlNode& level) {
  const YamlNode field = either(level["loaded_at_field"], level["config"]["loaded_at_field"]);
  const YamlNode query = either(level["loaded_at_query"], level["config"]["loaded_at_query"]);
  if (field.given() && query.given()) {
    throw query.error("Cannot specify both loaded_at_field and loaded_at_query.").hint("Keep one of the two.");
  }
  return {text_or_none(field.text()), text_or_none(query.text())};
}

Value meta_of(const YamlNode& level) { return overlay(level["meta"].mapping(), level["config"]["meta"].value()); }

Value table_config(const YamlNode& source, const YamlNode& table) {
  Value config = overlay(source["config"].mapping(), table["config"].mapping());
  if (const Value freshness = merged_freshness(source, table); freshness.is_none() || has_threshold(freshness)) {
    put(config, "freshness", freshness);
  } else {
    config.as_dict().erase("freshness");
  }
  const auto [source_field, source_query] = loaded_at(source);
  const auto [field, query] = loaded_at(table);
  const bool names_field = !field.is_none() || !table["loaded_at_field"].value().is_absent();
  put(config, "loaded_at_field", names_field ? field : source_field);
  put(config, "loaded_at_query", names_field || !query.is_none() ? query : source_query);
  put(config, "meta", overlay(meta_of(source), meta_of(table)));
  Strings tags = tags_of(source);
  add_missing(tags, tags_of(table));
  put(config, "tags", Value::list_of(sorted_set(tags)));
  return config;
}

Value quoting_of(const YamlNode& source, const YamlNode& table) {
  Value quoting = Value::dict();
  for (const std::string_view part : {"database", "schema", "identifier", "column"}) {
    const YamlNode given = either(table["quoting"][part], source["quoting"][part]);
    put(quoting, part, given.given() ? Value(given.flag(true)) : Value());
  }
  return quoting;
}

Value external_of(const YamlNode& given) {
  if (!given.given()) return {};
  const Value defaults =
      record({{"location", {}}, {"file_format", {}}, {"row_format", {}}, {"tbl_properties", {}}, {"partitions", {}}});
  return overlay(defaults, given.mapping());
}

/// As in dbt, the project's quoting applies to this name, though not to what `source()` gives.
std::string relation_name(const Runtime& runtime, const Node& source) {
  Relation relation = runtime.relation_of(source);
  const PartPolicy project = runtime.make_relation("", "", "").quote;
  const Value& own = source.fields["quoting"];
  if (own["database"].is_none()) relation.quote.database = project.database;
  if (own["schema"].is_none()) relation.quote.schema = project.schema;
  if (own["identifier"].is_none()) relation.quote.identifier = project.identifier;
  return relation.render();
}

std::string text_or(const YamlNode& given, const std::string& fallback) {
  return given.value().truthy() ? given.text() : fallback;
}

Draft& add_table(Worker& worker, const Entry& entry, const YamlNode& source, const YamlNode& table, Drafts& drafts) {
  const std::string name = table["name"].text();
  Draft& draft = add_draft(drafts, ResourceType::kSource, *entry.file, name);
  Node& node = draft.node;
  node.unique_id = fmt::format("source.{}.{}.{}", node.package_name, entry.name, name);
  node.fqn = entry.file->fqn({entry.name, name});
  node.path = node.original_file_path;
  node.place = table.place();
  node.database = text_or(source["database"], worker.parser.runtime.engine.database());
  node.schema = text_or(source["schema"], entry.name);
  node.alias = text_or(table["identifier"], name);
  draft.own.properties = either(table["config"], either(source["config"], table)).with(table_config(source, table));
  configure(worker, draft);
  const Describer describe{worker, *draft.package, node.enabled()};
  describe.into(node.fields, table["description"]);
  draft.set("source_name", entry.name);
  draft.set("source_description", describe(source["description"]));
  draft.set("source_meta", meta_of(source));
  draft.set("loader", source["loader"].text());
  draft.set("quoting", quoting_of(source, table));
  draft.set("external", external_of(table["external"]));
  draft.set("columns", columns_value(columns_of(table), describe));
  draft.set("unrendered_database", or_none(entry.raw["database"].value()));
  draft.set("unrendered_schema", or_none(entry.raw["schema"].value()));
  for (const std::string_view key : {"loaded_at_field", "loaded_at_query", "freshness"})
    draft.set(key, node.config[key]);
  draft.set("relation_name", relation_name(worker.parser.runtime, node));
  return draft;
}

}  // namespace

SourceOverrides::SourceOverrides(Parser& parser, const std::vector<const Entry*>& entries) {
  for (const Entry* patch : entries) {
    if (!is_override(*patch)) continue;
    const auto source = std::ranges::find_if(entries, [&](const Entry* entry) { return overrides(*patch, *entry); });
    const std::string name = patch->node["overrides"].text() + "." + patch->name;
    if (source == entries.end()) {
      parser.warn("UnusedTables", fmt::format("The override of source {} matches no source.", name),
                  patch->node.place());
      continue;
    }
    if (const Entry* earlier = find(**source)) throw described_twice(*patch, earlier->patch_path());
    overrides_.push_back(patch);
    for (const YamlNode& table : patch->node["tables"].items()) {
      const auto has_table = [&](const Entry* entry) {
        return overrides(*patch, *entry) && table_named(entry->node, table.require("name").text()).given();
      };
      if (std::ranges::any_of(entries, has_table)) continue;
      parser.warn("UnusedTables",
                  fmt::format("The override of source table {}.{} matches no table.", name, table["name"].text()),
                  table.place());
    }
  }
}

const Entry* SourceOverrides::find(const Entry& source) const {
  const auto found = std::ranges::find_if(overrides_, [&](const Entry* patch) { return overrides(*patch, source); });
  return found == overrides_.end() ? nullptr : *found;
}

void add_sources(Worker& worker, const Entry& entry, const SourceOverrides& overrides, Drafts& drafts) {
  allow_keys(entry.node, {"name", "description", "meta", "database", "schema", "loader", "quoting", "freshness",
                          "loaded_at_field", "loaded_at_query", "tables", "tags", "config", "overrides"});
  if (is_override(entry)) return;
  const Entry* patch = overrides.find(entry);
  const YamlNode patch_node = patch == nullptr ? YamlNode() : patch->node;
  const YamlNode source = overridden(entry.node, patch_node);
  for (const YamlNode& original : entry.node["tables"].items()) {
    if (!original.value().is_dict()) throw original.expected("a mapping").hint("Write it as '- name: ...'.");
    const std::string name = original.require("name").text();
    const YamlNode table = overridden(original, table_named(patch_node, name));
    warn_of_near_keys(worker.parser, table,
                      {"name", "description", "identifier", "columns", "data_tests", "tests", "config", "freshness",
                       "loaded_at_field", "loaded_at_query", "quoting", "external", "meta", "tags"});
    const Draft& draft = add_table(worker, entry, source, table, drafts);
    Strings tags = source["tags"].texts();
    add_missing(tags, table["tags"].texts());
    const TestSubject subject{entry, {ResourceType::kSource, {entry.name, name}},    entry.name + "_" + name, nullptr,
                              tags,  draft.node.fields["quoting"]["column"].truthy()};
    add_tests(worker, subject, table, columns_of(table), drafts);
  }
}

}  // namespace flowstone
