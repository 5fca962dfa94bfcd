#include "project/columns.h"

#include <algorithm>

#include "jinja/ops.h"
#include "project/records.h"

namespace flowstone {
namespace {

const std::initializer_list<std::string_view> kColumnKeys{
    "name",       "description", "meta",  "data_type", "constraints", "docs",      "config",
    "data_tests", "tests",       "quote", "tags",      "granularity", "dimension", "entity"};

bool includes(const YamlNode& rule, const std::string& column) {
  const Strings included = rule["include"].texts();
  const Strings excluded = rule["exclude"].texts();
  const bool all = rule["include"].value().is_string() && (included[0] == "*" || included[0] == "all");
  return (all || std::ranges::count(included, column) > 0) && std::ranges::count(excluded, column) == 0;
}

/// A column's `dimension` or `entity`: its type alone, or a mapping whose defaults come from the column.
Value semantic_role(const YamlNode& column, std::string_view key) {
  const YamlNode role = column[key];
  if (!role.value().is_dict()) return or_none(role.value());
  Value value = shaped(role, {{"name", column["name"].value()},
                              {"type", role.require("type").value()},
                              {"description", column["description"].text()},
                              {"label", {}},
                              {"config", Value::dict()}});
  if (key == "entity") return value;
  const YamlNode validity = role["validity_params"];
  put(value, "is_partition", role["is_partition"].flag(false));
  put(value, "validity_params",
      validity.given() ? shaped(validity, {{"is_start", false}, {"is_end", false}}) : Value());
  return value;
}

Value plain_column() {
  return record({{"name", {}},
                 {"description", ""},
                 {"meta", Value::dict()},
                 {"data_type", {}},
                 {"constraints", Value::list()},
                 {"quote", {}},
                 {"config", record({{"meta", Value::dict()}, {"tags", Value::list()}})},
                 {"tags", Value::list()},
                 {"granularity", {}},
                 {"dimension", {}},
                 {"entity", {}},
                 {"doc_blocks", Value::list()}});
}

/// Most columns have no other keys.
bool is_basic(const Value& key) {
  const std::string_view name = key.is_string() ? key.as_string() : "";
  return name == "name" || name == "description" || name == "data_tests" || name == "tests";
}

Value column_value(const YamlNode& column, const Describer& describe) {
  Value& plain = describe.worker.plain_column;
  if (plain.is_none()) plain = plain_column();
  Value value = overlay(plain, {});
  put(value, "name", column.value()["name"]);
  if (column["description"].given()) describe.into(value, column["description"]);
  if (std::ranges::all_of(column.value().as_dict(), is_basic, &jinja::Dict::Entry::key)) return value;
  put(value, "meta", overlay(column["meta"].mapping(), column["config"].mapping()["meta"]));
  put(value, "tags", Value::list_of(tags_of(column)));
  put(value, "config", record({{"meta", value["meta"]}, {"tags", value["tags"]}}));
  put(value, "data_type", text_or_none(column["data_type"].text()));
  put(value, "constraints", constraints_value(column["constraints"], false));
  if (column["quote"].given()) put(value, "quote", column["quote"].flag(false));
  put(value, "granularity", or_none(column["granularity"].value()));
  for (const std::string_view role : {"dimension", "entity"}) put(value, role, semantic_role(column, role));
  for (const auto& [key, extra] : column.value().as_dict()) {
    const bool is_known = key.is_string() && std::ranges::count(kColumnKeys, key.as_string()) > 0;
    if (!is_known && !jinja::equal(key, "doc_blocks")) value.as_dict().set_key(key, extra);
  }
  warn_of_near_keys(describe.worker.parser, column, kColumnKeys);
  return value;
}

}  // namespace

std::vector<YamlNode> columns_of(const YamlNode& owner, const YamlNode& version) {
  YamlNode rule;
  std::vector<YamlNode> own;
  for (const YamlNode& item : version["columns"].items()) {
    if (!item["include"].given()) {
      own.push_back(item);
    } else if (std::exchange(rule, item).given()) {
      throw item.error("A version can have at most one include/exclude element.").hint("Merge them into one.");
    }
  }
  std::vector<YamlNode> columns = owner["columns"].items();
  const std::size_t inherited = columns.size();
  columns.insert(columns.end(), own.begin(), own.end());
  std::size_t kept = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!columns[i].value().is_dict()) throw columns[i].expected("a mapping").hint("Write it as '- name: ...'.");
    const std::string name = columns[i].require("name").text();
    if (i >= inherited || !rule.given() || includes(rule, name)) std::swap(columns[kept++], columns[i]);
  }
  columns.resize(kept);
  return columns;
}

Value columns_value(const std::vector<YamlNode>& columns, const Describer& describe) {
  Value all = Value::dict();
  for (const YamlNode& column : columns) all.as_dict().set_key(column["name"].value(), column_value(column, describe));
  return all;
}

Strings tags_of(const YamlNode& owner) {
  Strings tags = owner["tags"].texts();
  add_missing(tags, owner["config"]["tags"].texts());
  return tags;
}

Value constraints_value(const YamlNode& constraints, bool of_model) {
  Value all = Value::list();
  for (const YamlNode& given : constraints.items()) {
    const std::string type =
        given.require("type").one_of({"check", "not_null", "unique", "primary_key", "foreign_key", "custom"});
    const Value& constraint =
        all.as_list().emplace_back(record({{"type", type},
                                           {"name", or_none(given["name"].value())},
                                           {"expression", or_none(given["expression"].value())},
                                           {"warn_unenforced", given["warn_unenforced"].flag(true)},
                                           {"warn_unsupported", given["warn_unsupported"].flag(true)},
                                           {"to", text_or_none(given["to"].text())},
                                           {"to_columns", Value::list_of(given["to_columns"].texts())}}));
    if (of_model) put(constraint, "columns", Value::list_of(given["columns"].texts()));
  }
  return all;
}

void warn_of_near_keys(Parser& parser, const YamlNode& owner, std::initializer_list<std::string_view> keys) {
  for (const auto& [key, value] : owner.value().as_dict()) {
    if (!key.is_string() || std::ranges::count(keys, key.as_string()) > 0) continue;
    const std::string near = suggest(key.as_string(), {keys.begin(), keys.end()});
    if (near.empty()) continue;
    parser.warn("", fmt::format("The key '{}' has no effect. {}", key.as_string(), near),
                owner[key.as_string()].place());
  }
}

}  // namespace flowstone
