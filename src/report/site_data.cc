#include "report/site_data.h"

#include <fmt/core.h>

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "base/clock.h"
#include "base/files.h"
#include "jinja/ops.h"
#include "report/json_text.h"
#include "report/lineage.h"
#include "report/site.h"
#include "report/site_columns.h"

namespace flowstone {
namespace {

using enum ResourceType;
using jinja::to_string;
using Nodes = std::vector<const Node*>;
using Positions = std::unordered_map<const Node*, std::size_t>;  // Among the nodes of the graph.

/// A larger image is linked to, and not held in the page.
constexpr std::size_t kLargestImage = std::size_t{4} << 20U;

/// Named one by one, since other settings can hold a password: a table's `engine`, for one.
constexpr std::array kShownConfigs = {"incremental_strategy", "strategy", "unique_key",   "updated_at",
                                      "event_time",           "order_by", "partition_by", "group"};
constexpr std::array kShownFields = {"label",           "type", "maturity", "url", "loader", "loaded_at_field",
                                     "deprecation_date"};

void put(const Value& dict, std::string_view key, const Value& value) {
  if (value.truthy()) dict.as_dict().set(key, value);
}

bool is_check(const Node& node) { return node.type == kTest || node.type == kUnitTest || node.type == kOperation; }

bool is_shown(const Node& node) {
  const Value& show = node.config["docs"]["show"];
  return show.is_nothing() || show.truthy();
}

/// A test may read other nodes besides the one that it is about.
bool is_about(const Node& test, const Node& parent) {
  if (test.type == kUnitTest) return to_string(test.fields["model"]) == parent.name;
  if (const Value& attached = test.fields["attached_node"]; attached.is_string()) {
    return attached.as_string() == parent.unique_id;
  }
  const Value& subject = test.fields["test_metadata"]["kwargs"]["model"];
  return !subject.is_string() || (parent.type == kSource && contains(subject.as_string(), "'" + parent.name + "')"));
}

std::string plain_text(const Value& value) {
  if (!value.is_list_or_tuple()) return to_string(value);
  Strings items;
  for (const Value& item : value.as_list()) items.push_back(to_string(item));
  return join(items, ", ");
}

Value details_of(const Node& node, const Value& stats) {
  Value details = Value::dict();
  const auto add = [&](std::string_view key, const Value& value) {
    if (value.truthy()) details.as_dict().set(key, plain_text(value));
  };
  for (const char* key : kShownConfigs) add(key, node.config[key]);
  for (const char* key : kShownFields) add(key, node.fields[key]);
  for (const char* key : {"warn_after", "error_after"}) {
    const Value& limit = node.fields["freshness"][key];
    if (limit["count"].is_int() && limit["period"].is_string())
      add(key, count_of(limit["count"].as_int(), limit["period"].as_string()));
  }
  add("owner", node.fields["owner"]["name"]);
  add("email", node.fields["owner"]["email"]);
  if (node.config["contract"]["enforced"].truthy()) add("contract", "enforced");
  if (const Value& meta = node.config["meta"]; meta.is_dict()) {
    for (const auto& [key, value] : meta.as_dict()) details.as_dict().set("meta." + to_string(key), plain_text(value));
  }
  if (!stats.is_dict()) return details;
  for (const auto& stat : stats.as_dict()) {
    if (stat.value["include"].truthy()) add(to_string(stat.value["label"]), stat.value["value"]);
  }
  return details;
}

Value heading_of(const Node& node, const SiteFacts& facts) {
  Value page = Value::dict({{"id", node.unique_id},
                            {"name", display_name(node)},
                            {"kind", resource_type_name(node.type)},
                            {"package", node.package_name},
                            {"path", node.original_file_path}});
  for (const char* of : {"run", "verify"}) put(page, of, facts.outcomes[of][node.unique_id]);
  return page;
}

void add_texts(const Value& page, const Node& node) {
  put(page, "description", node.fields["source_description"]);
  put(page, "description", node.fields["description"]);
  if (node.source && node.type != kSeed) put(page, "source", node.source->text);
  put(page, "compiled", node.compiled.code);
}

Value page_of(const Node& node, const SiteFacts& facts, SiteColumns& columns) {
  Value page = heading_of(node, facts);
  add_texts(page, node);
  const Value& found = facts.catalog[node.unique_id];
  put(page, "materialized", node.materialized());
  put(page, "relation", node.fields["relation_name"]);
  put(page, "colour", node.config["docs"]["node_color"]);
  put(page, "tags", Value::list_of(node.tags));
  put(page, "columns", columns.columns_of(node, found["columns"]));
  put(page, "lineage", columns.rows_of(node));
  put(page, "details", details_of(node, found["stats"]));
  return page;
}

/// The page of a test, a hook or a hidden node. None if it is hidden, and has no trouble to show.
Value check_of(const Manifest& manifest, const Node& node, const SiteFacts& facts, const Positions& positions) {
  Value page = heading_of(node, facts);
  const Value about = Value::list();
  bool is_hidden = !is_check(node);
  for (const std::string& id : is_check(node) && node.type != kOperation ? node.depends_on : Strings()) {
    const Node* parent = manifest.find(id);
    if (parent == nullptr || !is_about(node, *parent)) continue;
    positions.contains(parent) ? about.as_list().push_back(positions.at(parent)) : void(is_hidden = true);
  }
  const auto is_trouble = [](const Value& outcome) {
    return outcome.is_dict() && !contains(" success pass match repaired ", " " + to_string(outcome["status"]) + " ");
  };
  if (is_hidden && !about.truthy() && !is_trouble(page["run"]) && !is_trouble(page["verify"])) return {};
  if (!is_check(node)) return page;
  add_texts(page, node);
  put(page, "about", about);
  put(page, "test", node.fields["test_metadata"]["name"]);
  if (node.is_generic_test()) page.as_dict().erase("source");
  if (const Value& column = node.fields["column_name"]; column.is_string())
    put(page, "column", unquoted(column.as_string()));
  return page;
}

/// For each node that has a page, the positions of the nearest such nodes above it.
std::vector<std::set<std::size_t>> bridged_flows(const Manifest& manifest, const Nodes& nodes,
                                                 const Positions& positions) {
  const auto flows = flows_into(manifest, nodes);
  std::vector<std::set<std::size_t>> bridged(positions.size());
  for (std::size_t to = 0; to < nodes.size(); ++to) {
    if (!positions.contains(nodes[to])) continue;
    std::set<std::size_t> seen = {to};
    for (std::vector<std::size_t> open = flows[to]; !open.empty();) {
      const std::size_t from = open.back();
      open.pop_back();
      if (!seen.insert(from).second) continue;
      if (positions.contains(nodes[from])) {
        bridged[positions.at(nodes[to])].insert(positions.at(nodes[from]));
      } else {
        open.insert(open.end(), flows[from].begin(), flows[from].end());
      }
    }
  }
  return bridged;
}

std::string base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size())));
  return text;
}

/// Data URLs of the images that `text` mentions.
Value images_of(const Manifest& manifest, const Strings& assets, std::string_view text) {
  Value images = Value::dict();
  for (const std::string& path : assets) {
    const std::string_view type = media_type(path);
    if (!type.starts_with("image/")) continue;
    if (!contains(text, path) && !contains(text, replace_all(path, " ", "%20"))) continue;
    const std::string bytes = read_file(join_path(manifest.root().root, path));
    if (bytes.size() <= kLargestImage) put(images, path, fmt::format("data:{};base64,{}", type, base64(bytes)));
  }
  return images;
}

}  // namespace

std::string site_data(const Manifest& manifest, const SiteFacts& facts) {
  Nodes all;
  for (const Node& node : manifest.nodes) {
    if (node.enabled() && node.type != kSqlOperation) all.push_back(&node);
  }
  std::ranges::sort(all, {}, &Node::unique_id);
  Nodes nodes;
  Positions positions;
  for (const Node* node : all) {
    if (!is_check(*node)) nodes.push_back(node);
    if (!is_check(*node) && is_shown(*node)) positions.emplace(node, positions.size());
  }
  const auto flows = bridged_flows(manifest, nodes, positions);
  SiteColumns columns(facts.lineage, positions);

  const Value pages = Value::list();
  const Value checks = Value::list();
  for (const Node* node : all) {
    if (positions.contains(node)) {
      const std::set<std::size_t>& from = flows[positions.at(node)];
      put(pages.as_list().emplace_back(page_of(*node, facts, columns)), "from",
          Value::list({from.begin(), from.end()}));
    } else if (Value check = check_of(manifest, *node, facts, positions); check.is_dict()) {
      checks.as_list().push_back(std::move(check));
    }
  }
  const Value project = Value::dict({{"name", manifest.root().name},
                                     {"engine", facts.engine},
                                     {"target", facts.target},
                                     {"generated", iso_timestamp(now())},
                                     {"nodes", pages},
                                     {"checks", checks}});
  put(project, "overview", manifest.docs[fmt::format("doc.{}.__overview__", manifest.root().name)]["block_contents"]);
  std::string text;
  append_scrubbed_json(text, project);
  // Scrubbing would break an image whose encoding happens to spell a short secret.
  const std::string images = jinja::to_json(images_of(manifest, facts.assets, text), kArtifactStyle);
  return text.insert(text.size() - 1, ",\"images\":" + images);
}

}  // namespace flowstone
