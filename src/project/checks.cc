#include <algorithm>
#include <array>
#include <unordered_map>

#include "context/event_time.h"
#include "context/test_kwargs.h"
#include "jinja/modules.h"
#include "jinja/ops.h"
#include "project/link.h"
#include "project/records.h"
#include "yaml/scalar.h"

namespace flowstone {
namespace {

constexpr int kMostUnknownTests = 20;

void check_snapshot(const Value& config) {
  const std::string strategy = jinja::to_string(config["strategy"]);
  const Value& columns = config["check_cols"];
  if (!config["strategy"].truthy() || !config["unique_key"].truthy()) {
    throw parsing_error("Snapshots must be configured with a 'strategy' and 'unique_key'.")
        .hint("Add them to its config.");
  }
  if (strategy == "check" && (!columns.truthy() || (columns.is_string() && columns.as_string() != "all"))) {
    throw parsing_error("A snapshot with the check strategy must specify check_cols.")
        .hint("Give 'all', or a list of columns.");
  }
  if (strategy == "timestamp" && (!config["updated_at"].truthy() || columns.truthy())) {
    throw parsing_error("A snapshot with the timestamp strategy must specify updated_at, and no check_cols.")
        .hint("Set updated_at to the column that tells when a row last changed.");
  }
  if (config["materialized"].as_string() != "snapshot") {
    throw parsing_error("A snapshot must have a materialized value of 'snapshot'.").hint("Remove that config.");
  }
}

/// Checks a microbatch model's configs, and adds a time of day to its `begin`.
void check_microbatch(Node& node) {
  const Value config = node.config;
  const auto need = [&](bool holds, std::string_view key, std::string_view what) {
    if (holds) return;
    const std::string_view article = key == "event_time" ? "an" : (key.starts_with('b') ? "a" : "a valid");
    throw parsing_error("Microbatch model '{}' must provide {} '{}' config, but it is {}.", node.name, article, key,
                        describe_value(config[key]))
        .hint(fmt::format("Set it to {}.", what));
  };
  std::string begin = config["begin"].is_none() ? "" : replace_all(jinja::to_string(config["begin"]), "T", " ");
  if (std::ranges::count(begin, ':') == 1) begin += ":00";
  const std::string moment = jinja::iso_format(resolve_yaml_scalar(begin)).value_or("");
  need(config["event_time"].is_string(), "event_time", "the name of the column that has each row's time");
  need(!moment.empty(), "begin", "the earliest time to build, such as '2024-01-01'");
  need(jinja::contains(Value::list({"hour", "day", "month", "year"}), config["batch_size"]), "batch_size",
       "hour, day, month or year");
  need(config["lookback"].is_int() || config["lookback"].is_none(), "lookback", "a whole number of batches");
  need(config["concurrent_batches"].is_bool() || config["concurrent_batches"].is_nothing(), "concurrent_batches",
       "true or false");
  node.config = overlay(config, record({{"begin", contains(moment, "T") ? moment : moment + "T00:00:00"}}));
}

void check_group(const Node& node, const Strings& groups) {
  const Value& group = node.fields["group"];
  if (!group.truthy() || std::ranges::binary_search(groups, jinja::to_string(group))) return;
  const std::string near = suggest(jinja::to_string(group), groups);
  throw parsing_error("Invalid group '{}', expected one of {}.", jinja::to_string(group),
                      jinja::repr(Value::list_of(groups)))
      .hint(near.empty() ? "Declare it under 'groups:' in a property file." : near);
}

void check_node(Parser& parser, Node& node) {
  if (manifest_section(node.type) != "nodes") return;
  if (contains(node.name, " ") && parser.flag("require_resource_names_without_spaces", true)) {
    throw parsing_error("Resource names cannot contain spaces: '{}'.", node.name).hint("Use underscores instead.");
  }
  if (node.type == ResourceType::kSnapshot) check_snapshot(node.config);
  if (node.type != ResourceType::kModel) return;
  if (node.is_ephemeral() && node.fields["access"].as_string() == "public") {
    throw parsing_error("An ephemeral model cannot have the access 'public'.").hint("Make it a view or a table.");
  }
  if (node.is_microbatch()) check_microbatch(node);
  if (const Value& date = node.fields["deprecation_date"];
      date.is_string() && date.as_string() < iso_timestamp(now())) {
    parser.warn("DeprecatedModel",
                fmt::format("Model {} has passed its deprecation date of {}. Disable or remove it.", node.name,
                            date.as_string()),
                node.place);
  }
}

/// No two nodes may be built as one relation, or be versioned and unversioned under one name.
class Claims {
 public:
  explicit Claims(bool unique_names) : unique_names_(unique_names) {}

  void add(const Node& node) {
    if (!node.is_refable() && (node.type != ResourceType::kTest || !node.fields["relation_name"].truthy())) return;
    const std::string relation = node.database + (node.database.empty() ? "" : ".") + node.schema + "." + node.alias;
    if (const auto [first, is_new] = relations_.try_emplace(relation, &node); !is_new) {
      throw clash(fmt::format("There are two resources with the database representation \"{}\"", relation),
                  *first->second, node)
          .hint("Give one of them another name, alias or schema.");
    }
    if (!node.is_refable()) return;
    const auto [first, is_new] = names_.try_emplace(node.package_name + "." + node.name, &node);
    const bool versioned = !node.fields["version"].is_nothing();
    if (!is_new && (versioned != !first->second->fields["version"].is_nothing() || (!versioned && unique_names_))) {
      throw clash(fmt::format("There are two resources with the name \"{}\"", node.name), *first->second, node)
          .hint("Rename one of them, or list both as versions of one model.");
    }
  }

 private:
  static Error clash(std::string_view cause, const Node& first, const Node& second) {
    return compilation_error("{}:\n- {} ({})\n- {} ({})", cause, first.unique_id, first.place.path, second.unique_id,
                             second.place.path);
  }

  bool unique_names_;
  std::unordered_map<std::string, const Node*> relations_;
  std::unordered_map<std::string, const Node*> names_;
};

/// As in dbt, a project with such a test still parses, and the test fails when it is run.
void warn_of_unknown_tests(Parser& parser) {
  if (!parser.met_unknown_test) return;
  int count = 0;
  for (const Node& node : parser.runtime.manifest.nodes) {
    if (node.type != ResourceType::kTest || !node.is_generic_test() || !node.enabled()) continue;
    const Value& metadata = node.fields["test_metadata"];
    const std::string_view space = metadata["namespace"].is_string() ? metadata["namespace"].as_string() : "";
    if (find_test_macro(parser.runtime.macros, space, metadata["name"].as_string(), node.package_name) != nullptr)
      continue;
    const Error error = unknown_test_error(parser.runtime, node);
    parser.warn("", error.cause + " " + error.next_step, node.place);
    if (++count == kMostUnknownTests) return;
  }
}

void warn_of_unused_configs(Parser& parser) {
  const Manifest& manifest = parser.runtime.manifest;
  Strings lines;
  for (const auto& [path, place] : parser.configs.unused(manifest.nodes, manifest.disabled)) {
    lines.push_back(fmt::format("- {} ({}:{})", path, place.path, place.line));
  }
  if (lines.empty()) return;
  parser.warn("UnusedResourceConfigPath",
              fmt::format("These paths in dbt_project.yml do not apply to any resources. There are {} unused "
                          "configuration paths:\n{}",
                          lines.size(), join(lines, "\n")),
              {});
}

template <typename Check>
void at_node(const Node& node, Check check) {
  try {
    check();
  } catch (Error& error) {
    error.subject = node.describe();
    throw std::move(error).at(node.place);
  }
}

void check_claims(Parser& parser) {
  Claims claims(parser.flag("require_unique_project_resource_names", false));
  for (const Node& node : parser.runtime.manifest.nodes) at_node(node, [&] { claims.add(node); });
}

}  // namespace

void check_manifest(Parser& parser) {
  Manifest& manifest = parser.runtime.manifest;
  Strings groups;
  for (const auto& [id, group] : manifest.groups.as_dict()) groups.emplace_back(group["name"].as_string());
  groups = sorted_set(groups);
  parser.for_each(manifest.nodes.size(), [&](std::size_t i, Worker&) {
    at_node(manifest.nodes[i], [&] {
      check_group(manifest.nodes[i], groups);
      check_node(parser, manifest.nodes[i]);
    });
  });
  const std::array passes{check_claims, warn_of_unknown_tests, warn_of_unused_configs};
  parser.for_each(passes.size(), [&](std::size_t pass, Worker&) { passes.at(pass)(parser); });
}

}  // namespace flowstone
