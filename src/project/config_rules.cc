#include "project/config_rules.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_map>

#include "jinja/json.h"
#include "jinja/ops.h"
#include "project/records.h"

namespace flowstone {
namespace {

constexpr std::string_view kCommon = R"("enabled": true, "alias": null, "schema": null, "database": null, "tags": [],
  "meta": {}, "group": null, "static_analysis": null,)";
constexpr std::string_view kBuilt = R"("materialized": "view", "incremental_strategy": null, "batch_size": null,
  "lookback": 1, "begin": null, "persist_docs": {}, "post-hook": [], "pre-hook": [], "quoting": {}, "column_types": {},
  "full_refresh": null, "unique_key": null, "on_schema_change": "fail", "on_configuration_change": "apply",
  "grants": {}, "packages": [], "docs": {"show": true, "node_color": null},
  "contract": {"enforced": false, "alias_types": true}, "event_time": null, "concurrent_batches": null,)";
constexpr std::string_view kSemantic = R"("enabled": true, "group": null, "meta": {},)";

std::string default_keys(ResourceType type) {
  std::string built = std::string(kCommon).append(kBuilt);
  switch (type) {
    case ResourceType::kModel:
      return built + R"("access": "protected", "freshness": null, "on_error": null,
        "latest_version_pointer": {"enabled": null, "alias": null},)";
    case ResourceType::kSeed:
      return built + R"("materialized": "seed", "delimiter": ",", "quote_columns": null,)";
    case ResourceType::kSnapshot:
      return built + R"("materialized": "snapshot", "strategy": null, "target_schema": null, "target_database": null,
        "updated_at": null, "check_cols": null, "snapshot_meta_column_names": {"dbt_valid_to": null,
        "dbt_valid_from": null, "dbt_scd_id": null, "dbt_updated_at": null, "dbt_is_deleted": null},
        "dbt_valid_to_current": null,)";
    case ResourceType::kFunction:
      return built + R"("materialized": "function", "type": "scalar", "volatility": null, "runtime_version": null,
        "entry_point": null, "snowflake": {"quote_args": true},)";
    case ResourceType::kTest:
      return std::string(kCommon).append(
          R"json("schema": "dbt_test__audit", "materialized": "test", "severity": "ERROR",
        "store_failures": null, "store_failures_as": null, "sql_header": null, "where": null, "limit": null,
        "fail_calc": "count(*)", "warn_if": "!= 0", "error_if": "!= 0",)json");
    case ResourceType::kSource:
      return R"("enabled": true, "event_time": null, "freshness": {"warn_after": {"count": null, "period": null},
        "error_after": {"count": null, "period": null}, "filter": null}, "loaded_at_field": null,
        "loaded_at_query": null, "meta": {}, "tags": [], "static_analysis": null,)";
    case ResourceType::kExposure:
      return R"("enabled": true, "tags": [], "meta": {},)";
    case ResourceType::kUnitTest:
      return R"("tags": [], "meta": {}, "enabled": true, "static_analysis": null,)";
    case ResourceType::kSavedQuery:
      return std::string(kSemantic).append(R"("export_as": null, "schema": null, "cache": {"enabled": false},)");
    case ResourceType::kMetric:
    case ResourceType::kSemanticModel:
      return std::string(kSemantic);
    default:
      return built;
  }
}

std::array<Value, kResourceTypeCount> make_defaults() {
  std::array<Value, kResourceTypeCount> all;
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::string text = "{" + default_keys(static_cast<ResourceType>(i));
    text.back() = '}';
    const Value parsed = jinja::from_json(text);
    all.at(i) = Value::dict();
    for (const auto& [key, value] : parsed.as_dict()) {
      put(all.at(i), key.as_string(), value.is_string() ? Value::interned(value.as_string()) : value);
    }
  }
  return all;
}

/// One value of one config, on its way in.
struct Setting {
  ResourceType type;
  std::string_view key;
  const Value& earlier;
  const Value& value;

  Error expected(std::string_view what, const Value& found) const {
    return parsing_error("The config '{}' must be {}, but is {}.", key, what, describe_value(found));
  }
  const Value& mapping() const {
    if (!value.is_dict()) throw expected("a mapping", value).hint("Write it as {key: value}.");
    return value;
  }
};

using Rule = Value (*)(const Setting&);

jinja::Values listed(const Value& value) { return value.is_list_or_tuple() ? value.as_list() : jinja::Values{value}; }

Value joined(const Value& earlier, const Value& later) {
  jinja::Values items = earlier.is_absent() ? jinja::Values{} : listed(earlier);
  for (Value& item : listed(later)) items.push_back(std::move(item));
  return Value::list(std::move(items));
}

Value as_text(const Value& value) { return value.is_string() ? value : Value(jinja::to_string(value)); }

Value text(const Setting& setting) {
  if (setting.value.is_none() || setting.value.is_dict() || setting.value.is_list()) {
    throw setting.expected("text", setting.value).hint("Give it one value.");
  }
  return as_text(setting.value);
}

Value flag(const Setting& setting) {
  if (setting.value.is_bool()) return setting.value;
  throw setting.expected("true or false", setting.value)
      .hint("Write it without quotes. In YAML, end a Jinja expression that gives text with `| as_bool`.");
}

Value integer(const Setting& setting) {
  const std::string digits(trim(jinja::to_string(setting.value)));
  std::int64_t number = 0;
  const std::from_chars_result read = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (read.ec == std::errc() && (*read.ptr == '\0' || setting.value.is_float())) return number;
  throw setting.expected("a whole number", setting.value).hint("For example: 100");
}

Value choice(const Setting& setting, const Strings& choices, bool any_case = false) {
  const std::string given = jinja::to_string(setting.value);
  if (std::ranges::find(choices, any_case ? lower(given) : given) != choices.end()) return given;
  throw setting.expected("one of " + join(choices, ", "), setting.value).hint(suggest(given, choices));
}

Value texts_of(const Value& value) {
  jinja::Values items = listed(value);
  std::ranges::transform(items, items.begin(), as_text);
  return Value::list(std::move(items));
}

Value text_or_texts(const Setting& setting) {
  return setting.value.is_list_or_tuple() ? texts_of(setting.value) : text(setting);
}

Value appended_texts(const Setting& setting) {
  const bool replaces = setting.type == ResourceType::kSource || setting.type == ResourceType::kExposure;
  return joined(replaces ? Value::absent() : setting.earlier, texts_of(setting.value));
}

/// A hook is SQL, a mapping with `sql`, or such a mapping as JSON, which is what `after_commit()` gives.
Value hook(const Setting& setting, Value given) {
  if (given.is_string() && trim(given.as_string()).starts_with('{') && trim(given.as_string()).substr(1, 1) != "{") {
    try {
      given = jinja::from_json(given.as_string());
    } catch (const Error&) {
      // Not JSON, so it is SQL that starts with a Jinja tag.
    }
  }
  if (given.is_string()) return record({{"sql", given}, {"transaction", true}, {"index", {}}});
  const Value& transaction = given["transaction"];
  if (given["sql"].is_nothing() || !(transaction.is_absent() || transaction.is_bool())) {
    throw setting.expected("SQL, a mapping with 'sql' and 'transaction', or a list of those", given)
        .hint("Put SQL that starts with '{{' or contains ': ' in quotes.");
  }
  return record({{"sql", as_text(given["sql"])},
                 {"transaction", transaction.is_absent() || transaction.as_bool()},
                 {"index", or_none(given["index"])}});
}

Value hooks(const Setting& setting) {
  jinja::Values all = setting.earlier.as_list();
  if (setting.value.is_none()) return setting.earlier;
  for (const Value& given : listed(setting.value)) all.push_back(hook(setting, given));
  return Value::list(std::move(all));
}

Value updated(const Setting& setting) {
  return overlay(setting.type == ResourceType::kExposure ? Value() : setting.earlier, setting.mapping());
}

/// A mapping with fixed keys, of which those with a true or false default must stay so.
Value fixed_keys(const Setting& setting, const Value& start) {
  Value merged = jinja::to_dict(start);
  for (const auto& [key, value] : setting.mapping().as_dict()) {
    const Value* before = start.as_dict().find_key(key);
    if (before == nullptr) continue;
    const std::string name = fmt::format("{}.{}", setting.key, key.as_string());
    merged.as_dict().set_key(key, before->is_bool() ? flag({setting.type, name, *before, value}) : value);
  }
  return merged;
}

Value updated_record(const Setting& setting) { return fixed_keys(setting, setting.earlier); }
Value replaced_record(const Setting& setting) { return fixed_keys(setting, default_config(setting.type)[setting.key]); }

/// `true` and `false` are short for `{enabled: ...}`.
Value version_pointer(const Setting& setting) {
  const Value value = setting.value.is_bool() ? Value::dict({{"enabled", setting.value}}) : setting.value;
  return updated_record({setting.type, setting.key, setting.earlier, value});
}

/// `+select` adds to the grantees that `select` has so far; `select` replaces them.
Value grants(const Setting& setting) {
  Value merged = jinja::to_dict(setting.earlier);
  for (const auto& [key, grantees] : setting.mapping().as_dict()) {
    const std::string written = jinja::to_string(key);
    const std::string privilege = written.substr(std::min(written.find_first_not_of('+'), written.size()));
    merged.as_dict().set(privilege, joined(written.starts_with('+') ? merged[privilege] : Value::absent(), grantees));
  }
  return merged;
}

Value period(const Setting& setting) {
  const Value& count = setting.mapping()["count"];
  const Value& unit = setting.value["period"];
  return record(
      {{"count", count.is_nothing() ? Value() : integer({setting.type, "count", count, count})},
       {"period",
        unit.is_nothing() ? Value() : choice({setting.type, "period", unit, unit}, {"minute", "hour", "day"})}});
}

Value freshness(const Setting& setting) {
  if (setting.type == ResourceType::kSource) return freshness_value(setting.mapping());
  const Value& after = setting.mapping()["build_after"];
  if (after.is_nothing()) return {};
  Value build_after = period({setting.type, "build_after", after, after});
  put(build_after, "updates_on", after["updates_on"].is_nothing() ? "any" : after["updates_on"]);
  return record({{"build_after", build_after}});
}

/// Null for a config that takes any value. Those that are known and not listed are text.
Rule rule_of(std::string_view key) {
  static const std::unordered_map<std::string_view, Rule> rules{
      {"enabled", flag},
      {"full_refresh", flag},
      {"quote_columns", flag},
      {"store_failures", flag},
      {"limit", integer},
      {"unique_key", text_or_texts},
      {"check_cols", text_or_texts},
      {"tags", appended_texts},
      {"packages", appended_texts},
      {"pre-hook", hooks},
      {"post-hook", hooks},
      {"meta", updated},
      {"quoting", updated},
      {"column_types", updated},
      {"docs", updated_record},
      {"contract", updated_record},
      {"latest_version_pointer", version_pointer},
      {"snapshot_meta_column_names", replaced_record},
      {"snowflake", replaced_record},
      {"cache", replaced_record},
      {"grants", grants},
      {"freshness", freshness},
      {"persist_docs", [](const Setting& s) { return s.mapping(); }},
      {"static_analysis",
       [](const Setting& s) { return s.value.is_bool() ? s.value.as_bool() ? "on" : "off" : text(s); }},
      {"access",
       [](const Setting& s) {
         return choice(s, {"private", "protected", "public"});
       }},
      {"severity",
       [](const Setting& s) {
         return choice(s, {"warn", "error"}, true);
       }},
      {"on_configuration_change",
       [](const Setting& s) {
         return choice(s, {"apply", "continue", "fail"});
       }},
      {"on_error",
       [](const Setting& s) {
         return choice(s, {"skip_children", "continue"});
       }},
      {"batch_size", nullptr},
      {"lookback", nullptr},
      {"begin", nullptr},
      {"event_time", nullptr},
      {"concurrent_batches", nullptr},
      {"sql_header", nullptr},
  };
  const auto found = rules.find(key);
  return found == rules.end() ? text : found->second;
}

void link_store_failures(const Value& config) {
  if (const Value& kind = config["store_failures_as"]; !kind.is_none()) {
    put(config, "store_failures", kind.as_string() != "ephemeral");
  } else if (const Value& store = config["store_failures"]; !store.is_none()) {
    put(config, "store_failures_as", store.as_bool() ? "table" : "ephemeral");
  }
}

}  // namespace

const Value& default_config(ResourceType type) {
  static const std::array<Value, kResourceTypeCount> defaults = make_defaults();
  return defaults.at(static_cast<std::size_t>(type));
}

std::string_view config_name(std::string_view key) {
  return key == "pre_hook" ? "pre-hook" : key == "post_hook" ? "post-hook" : key;
}

bool is_optional_config(ResourceType type, std::string_view key) {
  return default_config(type)[key].is_none() ||
         (!default_config(type)[key].is_absent() &&
          (key == "schema" || key == "on_schema_change" || key == "lookback" || key == "freshness"));
}

Value merge_config(ResourceType type, std::string_view key, const Value& earlier, const Value& value) {
  if (default_config(type)[key].is_absent() || (value.is_none() && is_optional_config(type, key))) return value;
  const Rule rule = rule_of(key);
  return rule == nullptr ? value : rule({type, key, earlier, value});
}

void finish_config(ResourceType type, const Value& config) {
  if (config["materialized"].is_absent() || manifest_section(type) != "nodes") return;
  const std::string_view materialized = config["materialized"].as_string();
  const bool is_fixed = type == ResourceType::kTest || type == ResourceType::kSeed;
  if (is_fixed && materialized != resource_type_name(type)) {
    throw parsing_error("A {0} must have a materialized value of '{0}', but has '{1}'.", resource_type_name(type),
                        materialized)
        .hint("Remove the 'materialized' config that applies to it.");
  }
  if (type == ResourceType::kTest) link_store_failures(config);
  if (materialized != "incremental" || !config["contract"]["enforced"].truthy()) return;
  if (const std::string on_change = jinja::to_string(config["on_schema_change"]);
      on_change != "fail" && on_change != "append_new_columns") {
    throw parsing_error("Invalid value for on_schema_change: {}. It could break the model's enforced contract.",
                        on_change)
        .hint("Set on_schema_change to 'append_new_columns' or 'fail'.");
  }
}

void merge_config_call(jinja::Dict& calls, const jinja::Dict& call) {
  for (const auto& [key, value] : call) {
    const Value* earlier = calls.find_key(key);
    const std::string_view name = key.as_string();
    Value merged = value;
    if (earlier != nullptr && (name == "tags" || name == "packages" || name == "pre-hook" || name == "post-hook")) {
      merged = joined(*earlier, value);
    } else if (earlier != nullptr && earlier->is_dict() && value.is_dict()) {
      const Rule rule = rule_of(name);
      if (rule == updated || rule == updated_record || rule == replaced_record || rule == grants) {
        merged = overlay(*earlier, value);
      }
      for (const auto& [privilege, grantees] : value.as_dict()) {
        const std::string written = jinja::to_string(privilege);
        if (rule == grants && written.starts_with('+'))
          merged.as_dict().set(written, joined((*earlier)[written], grantees));
      }
    }
    calls.set_key(key, std::move(merged));
  }
}

Value freshness_value(const Value& given) {
  const auto threshold = [&](std::string_view key) {
    const Value value = given[key].is_absent() ? Value::dict() : given[key];
    return value.is_none() ? value : period({ResourceType::kSource, key, value, value});
  };
  return record({{"warn_after", threshold("warn_after")},
                 {"error_after", threshold("error_after")},
                 {"filter", or_none(given["filter"])}});
}

}  // namespace flowstone
