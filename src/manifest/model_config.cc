#include "manifest/model_config.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <type_traits>

#include "jinja/ops.h"

namespace flowstone {
namespace {

// Each list is in the order of its enum.
constexpr auto kPolicyNames =
    std::to_array<std::string_view>({"fail", "ignore", "append_new_columns", "sync_all_columns"});
constexpr auto kGrainNames = std::to_array<std::string_view>({"hour", "day", "month", "year"});
constexpr auto kStrategyNames = std::to_array<std::string_view>(
    {"default", "append", "delete_insert", "merge", "insert_overwrite", "legacy", "microbatch", "custom"});

constexpr std::int64_t kUsualLag = 10;
constexpr std::int64_t kLongestLag = 600;

template <typename Enum, std::size_t Size>
std::optional<Enum> find_name(const std::array<std::string_view, Size>& names, std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

std::string text_or(const Value& value, std::string_view fallback) {
  return value.truthy() ? jinja::to_string(value) : std::string(fallback);
}

std::optional<bool> given_flag(const Value& value) {
  return value.is_nothing() ? std::nullopt : std::optional(value.truthy());
}

Strings hook_texts(const Value& hooks) {
  Strings texts;
  if (!hooks.is_list()) return texts;
  for (const Value& hook : hooks.as_list()) texts.push_back(jinja::to_string(hook["sql"]));
  return texts;
}

/// Where a `config()` call in the node's file sets the key. If none does, the place is where the node is declared.
Place place_of(const Node& node, std::string_view key) {
  const std::string_view text = node.source ? std::string_view(node.source->text) : "";
  for (std::size_t at = text.find(key, text.find("config")); at != std::string_view::npos;
       at = text.find(key, at + 1)) {
    const std::size_t next = text.find_first_not_of("'\" \t", at + key.size());
    const bool starts_word = std::isalnum(static_cast<unsigned char>(text[at - 1])) == 0 && text[at - 1] != '_';
    if (starts_word && next != std::string_view::npos && (text[next] == '=' || text[next] == ':'))
      return node.source->place_at(at);
  }
  return node.is_generic_test() ? node.place : Place{node.place.path};
}

/// Types the configs of one node that can be wrong.
class Reader {
 public:
  explicit Reader(const Node& node) : node_(node) {}

  /// `parse` gets the value and the key, and throws for a mistake.
  template <typename Parse>
  auto read(std::string_view key, Parse parse) const {
    using Result = Checked<std::invoke_result_t<Parse, const Value&, std::string_view>>;
    constexpr std::string_view kMeta = "meta.";
    const bool in_meta = key.starts_with(kMeta);
    const std::string_view name = key.substr(in_meta ? kMeta.size() : 0);
    try {
      return Result(parse((in_meta ? node_.config["meta"] : node_.config)[name], key));
    } catch (Error& error) {
      error.place = place_of(node_, name);
      if (error.place.line == 0) {
        error.next_step = std::string(
            trim(fmt::format("{} Look for `{}` in the property file and in dbt_project.yml.", error.next_step, name)));
      }
      return Result(std::move(error));
    }
  }

  Checked<Strings> texts(std::string_view key) const { return read(key, text_list); }

  Checked<std::optional<bool>> flag(std::string_view key) const {
    return read(key, [&](const Value& value, std::string_view name) { return parse_flag(value, name); });
  }

  Checked<bool> flag(std::string_view key, bool fallback) const {
    return read(key,
                [&](const Value& value, std::string_view name) { return parse_flag(value, name).value_or(fallback); });
  }

 private:
  std::optional<bool> parse_flag(const Value& value, std::string_view key) const {
    if (value.is_nothing()) return std::nullopt;
    if (value.is_bool() || value.is_int()) return value.truthy();
    throw compilation_error("`{}` of {} must be true or false, but is {}.", key, node_.name, jinja::repr(value));
  }

  const Node& node_;
};

std::optional<OnSchemaChange> parse_policy(const Value& value, std::string_view key) {
  if (value.is_nothing()) return std::nullopt;
  const std::string name = jinja::to_string(value);
  if (const auto policy = find_name<OnSchemaChange>(kPolicyNames, name)) return policy;
  const Strings names(kPolicyNames.begin(), kPolicyNames.end());
  throw compilation_error("`{}` is '{}', but must be one of: {}.", key, name, join(names, ", "))
      .hint(suggest(name, names));
}

bool is_window(const Value& cutover, std::string_view key) {
  const std::string name = cutover.is_nothing() ? "exact" : jinja::to_string(cutover);
  if (name == "exact" || name == "window") return name == "window";
  throw compilation_error("`{}` is '{}', but must be 'exact' or 'window'.", key, name);
}

ModelConfig::View read_view(const Node& node, const Reader& reader) {
  const auto column = [&](const Value& value, std::string_view key) {
    if (value.is_nothing()) return std::string();
    if (value.is_string() && value.truthy() && !is_window(node.config["cutover"], "cutover"))
      return std::string(value.as_string());
    throw compilation_error("`{}` of {} must be a column's name, and does not go with cutover='window'.", key,
                            node.name);
  };
  const auto lag = [&](const Value& value, std::string_view key) {
    if (value.is_nothing()) return kUsualLag;
    if (value.is_int() && value.as_int() >= 1 && value.as_int() <= kLongestLag) return value.as_int();
    throw compilation_error("`{}` of {} must be a whole number of seconds from 1 to {}, but is {}.", key, node.name,
                            kLongestLag, jinja::repr(value));
  };
  return {.on_schema_change = reader.read("mv_on_schema_change", parse_policy),
          .catchup = reader.flag("catchup", true),
          .repopulate = reader.flag("repopulate_from_mvs_on_full_refresh"),
          .accept_history_loss = reader.flag("accept_history_loss", false),
          .cutover_window = reader.read("cutover", is_window),
          .cutover_column = reader.read("cutover_column", column),
          .cutover_lag = reader.read("cutover_lag", lag)};
}

ModelConfig::Test read_test(const Value& dict, const Reader& reader) {
  const auto store_as = [](const Value& value, std::string_view key) {
    // `store_failures: false` sets 'ephemeral', under which nothing is stored.
    std::string type = value.is_nothing() || jinja::equal(value, "ephemeral") ? "table" : jinja::to_string(value);
    if (type == "table" || type == "view") return type;
    throw compilation_error("'{}' is not a valid value for `{}`. Accepted values are: ['ephemeral', 'table', 'view']",
                            type, key);
  };
  return {.severity = equal_ignoring_case(text_or(dict["severity"], ""), "warn") ? Severity::kWarn : Severity::kError,
          .fail_calc = text_or(dict["fail_calc"], ""),
          .warn_if = text_or(dict["warn_if"], ""),
          .error_if = text_or(dict["error_if"], ""),
          .limit = dict["limit"].is_int() ? std::optional(dict["limit"].as_int()) : std::nullopt,
          .store_failures = given_flag(dict["store_failures"]),
          .store_as = reader.read("store_failures_as", store_as)};
}

}  // namespace

std::string_view strategy_name(Strategy strategy) { return kStrategyNames.at(static_cast<std::size_t>(strategy)); }
std::string_view grain_name(Grain grain) { return kGrainNames.at(static_cast<std::size_t>(grain)); }
std::optional<Grain> parse_grain(std::string_view name) { return find_name<Grain>(kGrainNames, name); }

Strategy parse_strategy(std::string_view name) {
  return find_name<Strategy>(kStrategyNames, replace_all(name, "+", "_")).value_or(Strategy::kCustom);
}

Strings text_list(const Value& config, std::string_view name) {
  if (config.is_nothing()) return {};
  Strings texts;
  for (const Value& item : config.is_list_or_tuple() ? config.as_list() : jinja::Values{config}) {
    if (!item.is_string()) {
      throw compilation_error("The config `{}` must be a string or a list of strings, but is {}.", name,
                              jinja::repr(config));
    }
    if (!trim(item.as_string()).empty()) texts.emplace_back(item.as_string());
  }
  return texts;
}

ModelConfig::ModelConfig(const Node& node) : dict(node.config) {
  const Reader reader(node);
  const auto dict_or_none = [&](std::string_view key) { return dict[key].is_dict() ? dict[key] : Value(); };

  if (const Value& given = dict["full_refresh"]; !given.is_nothing())
    full_refresh = given.truthy() ? FullRefresh::kAlways : FullRefresh::kNever;
  test_before_publish =
      reader.flag(dict["test_before_publish"].is_nothing() ? "meta.test_before_publish" : "test_before_publish");
  maintain = reader.flag(dict["maintain"].is_nothing() ? "meta.maintain" : "maintain");
  enforces_contract = dict["contract"]["enforced"].truthy();
  continues_on_error = text_or(dict["on_error"], "") == "continue";
  sql_header = text_or(dict["sql_header"], "");
  query_settings = dict_or_none("query_settings");
  grants = dict_or_none("grants");
  points_to_latest = given_flag(dict["latest_version_pointer"]["enabled"]);
  pointer_alias = text_or(dict["latest_version_pointer"]["alias"], "");
  pre_hooks = hook_texts(dict["pre-hook"]);
  post_hooks = hook_texts(dict["post-hook"]);

  strategy_name = text_or(dict["incremental_strategy"], "default");
  strategy = parse_strategy(strategy_name);
  on_schema_change = reader.read("on_schema_change", [](const Value& value, std::string_view key) {
    return parse_policy(value, key).value_or(OnSchemaChange::kFail);
  });
  unique_key = reader.texts("unique_key");
  predicates = reader.texts(dict["predicates"].truthy() ? "predicates" : "incremental_predicates");
  partition_by = reader.texts("partition_by");
  verify_ignore = reader.texts("verify_ignore");
  silenced_rules = reader.texts("meta.flowstone_ignore");

  merge = {.update_columns = reader.texts("merge_update_columns"),
           .exclude_columns = reader.texts("merge_exclude_columns"),
           .on_using_columns = reader.texts("merge_on_using_columns")};
  microbatch = {.batch_size = parse_grain(text_or(dict["batch_size"], "")).value_or(Grain::kDay),
                .lookback = dict["lookback"].is_int() ? std::max<std::int64_t>(dict["lookback"].as_int(), 0) : 1,
                .begin = text_or(dict["begin"], "")};
  snapshot = {.strategy = text_or(dict["strategy"], ""),
              .has_updated_at = dict["updated_at"].truthy(),
              .valid_to_current = text_or(dict["dbt_valid_to_current"], "")};
  seed = {.delimiter = dict["delimiter"].is_nothing() ? "," : jinja::to_string(dict["delimiter"]),
          .quote_columns = dict["quote_columns"].is_nothing() || dict["quote_columns"].truthy(),
          .column_types = dict["column_types"].is_dict() ? dict["column_types"] : Value::dict()};
  view = read_view(node, reader);
  test = read_test(dict, reader);
}

std::string ModelConfig::strategy_macro(Strategy chosen) const {
  const std::string_view name =
      chosen == Strategy::kCustom ? std::string_view(strategy_name) : flowstone::strategy_name(chosen);
  return fmt::format("get_incremental_{}_sql", replace_all(name, "+", "_"));
}

}  // namespace flowstone
