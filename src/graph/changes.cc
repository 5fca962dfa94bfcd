#include "graph/changes.h"

#include <algorithm>
#include <set>

#include "base/secrets.h"
#include "graph/graph.h"
#include "jinja/modules.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using enum ResourceType;
using jinja::to_string;
using Keys = std::initializer_list<std::string_view>;

bool differ_in(const Value& now, const Value& earlier, Keys keys) {
  return std::ranges::any_of(keys, [&](std::string_view key) { return !is_written_as(now[key], earlier[key]); });
}

bool same_entries(const Value& value, const Value& written) {
  std::size_t found = 0;
  for (const auto& entry : value.as_dict()) {
    const Value& other = entry.key.is_string() ? written[entry.key.as_string()] : written[to_string(entry.key)];
    const bool is_hidden = jinja::equal(entry.key, "password") && jinja::equal(other, kStars);
    if (!is_hidden && !is_written_as(entry.value, other)) return false;
    found += other.is_nothing() ? 0 : 1;
  }
  for (const auto& entry : written.as_dict()) found -= entry.value.is_nothing() ? 0 : 1;
  return found == 0;
}

Value without(const Value& config, Keys keys) {
  Value rest = config.is_dict() ? jinja::to_dict(config) : Value::dict();
  for (const std::string_view key : keys) rest.as_dict().erase(key);
  return rest;
}

Value column_descriptions(const Value& node) {
  Value descriptions = Value::dict();
  if (!node["columns"].is_dict()) return descriptions;
  for (const auto& [name, column] : node["columns"].as_dict()) {
    descriptions.as_dict().set_key(name, to_string(column["description"]));
  }
  return descriptions;
}

}  // namespace

bool is_written_as(const Value& value, const Value& written) {
  if (value.is_nothing() || written.is_nothing()) return value.is_nothing() && written.is_nothing();
  if (value.is_dict()) return written.is_dict() && same_entries(value, written);
  if (value.is_list_or_tuple()) {
    return written.is_list() && std::ranges::equal(value.as_list(), written.as_list(), is_written_as);
  }
  if (jinja::equal(value, written)) return true;
  if (!written.is_string()) return false;
  if (!value.is_string() && !value.is_object()) return written.as_string() == kStars && value.is_int();
  const std::string text = jinja::iso_format(value).value_or(to_string(value));
  return scrub_data(text) == written.as_string() || scrub_secrets(text) == written.as_string();
}

const jinja::Values& items_of(const Value& list) {
  static const jinja::Values none;
  return list.is_list() ? list.as_list() : none;
}

bool has_body(const Node& node) { return is_executable(node) || node.type == kFunction; }

bool Change::in(Keys keys) const { return differ_in(now_, earlier_, keys); }

bool Change::body() const {
  if (!has_body(node_)) return false;
  if (is_new()) return true;
  if (node_.type == kSeed) return seed();
  // Before v7 of the schema, the key had another name. dbt keeps the line ends of a file from Windows.
  const Value& code = earlier_["raw_code"].is_absent() ? earlier_["raw_sql"] : earlier_["raw_code"];
  // Stars hide what a password was, and which secrets the earlier run had. The file's checksum does not depend on them.
  if (contains(to_string(code), kStars) && !contains(to_string(now_["raw_code"]), kStars) &&
      now_["checksum"]["checksum"].truthy())
    return in({"checksum"});
  return !is_written_as(now_["raw_code"], code) &&
         !is_written_as(now_["raw_code"], replace_all(to_string(code), "\r\n", "\n"));
}

bool Change::seed() const {
  const bool differs = in({"checksum"});
  if (to_string(now_["checksum"]["name"]) != "path") return differs;
  const bool was_large = to_string(earlier_["checksum"]["name"]) == "path";
  const std::string_view moved = was_large ? "SeedExceedsLimitAndPathChanged" : "SeedIncreased";
  events_.warn({differs ? moved : "SeedExceedsLimitSamePath", Level::kWarn,
                fmt::format("The seed {}.{} is too large for its contents to be compared. It is taken to be {}.",
                            node_.package_name, node_.name, differs ? "modified" : "unmodified, as its path is"),
                &node_});
  return differs;
}

bool Change::configs() const {
  if (node_.type == kUnitTest) return false;
  if (is_new()) return true;
  if (node_.type == kSemanticModel || node_.type == kSavedQuery) return in({"config"});
  const auto compared = [&](const Value& node) {
    const Value& config = node["unrendered_config"];
    if (has_body(node_)) return without(config, {"database", "schema", "alias", "tags", "group"});
    return node_.type == kMetric ? without(config, {"group"}) : without(config, {});
  };
  return !is_written_as(compared(now_), compared(earlier_));
}

bool Change::relation() const {
  if (!has_body(node_) && node_.type != kSource) return false;
  if (is_new()) return true;
  if (node_.type != kSource) {
    return differ_in(now_["unrendered_config"], earlier_["unrendered_config"], {"database", "schema", "alias"});
  }
  return unrendered_ ? in({"unrendered_database", "unrendered_schema", "identifier"})
                     : in({"database", "schema", "identifier"});
}

bool Change::descriptions() const {
  if (!has_body(node_)) return false;
  if (is_new()) return true;
  const Value& persisted = node_.config["persist_docs"];
  return (persisted["relation"].truthy() && in({"description"})) ||
         (persisted["columns"].truthy() && !is_written_as(column_descriptions(now_), column_descriptions(earlier_)));
}

bool Change::parents() const {
  std::set<std::string> before;
  for (const Value& id : items_of(earlier_["depends_on"]["nodes"])) before.insert(to_string(id));
  return before != std::set<std::string>(node_.depends_on.begin(), node_.depends_on.end());
}

bool Change::exports() const {
  return !std::ranges::equal(
      items_of(now_["exports"]), items_of(earlier_["exports"]), [](const Value& a, const Value& b) {
        return !differ_in(a, b, {"name"}) &&
               !differ_in(a["unrendered_config"], b["unrendered_config"], {"export_as", "schema", "alias"});
      });
}

bool Change::any() const {
  // As in dbt, a new source, exposure or part of the semantic layer is `state:new` alone.
  if (is_new()) return has_body(node_) || node_.type == kUnitTest;
  if (configs()) return true;
  switch (node_.type) {
    case kUnitTest:
      return in({"checksum"});
    case kSource:
      return relation() || in({"fqn", "quoting", "freshness", "loaded_at_field", "external"});
    case kExposure:
      return parents() || in({"fqn", "type", "owner", "maturity", "url", "description", "label"});
    case kMetric:
      return in({"type", "description", "label"});
    case kSemanticModel:
      return in({"model", "description", "defaults", "entities", "dimensions", "measures", "primary_entity", "group"});
    case kSavedQuery:
      return differ_in(now_["query_params"], earlier_["query_params"], {"metrics", "group_by", "where"}) || exports() ||
             in({"description", "label", "group", "tags"});
    default:
      if (node_.is_generic_test()) return in({"fqn"});
      return body() || relation() || descriptions() || in({"fqn"}) ||
             (node_.type == kModel && in({"latest_version", "access", "deprecation_date"})) ||
             (node_.type == kFunction && in({"arguments", "returns", "overloads"}));
  }
}

}  // namespace flowstone
