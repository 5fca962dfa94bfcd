#include "report/site_data.h"

#include <fmt/core.h>

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/clock.h"
#include "base/files.h"
#include "jinja/ops.h"
#include "report/json_text.h"
#include "report/lineage.h"
#include "report/site.h"

namespace flowstone {
namespace {

using enum ResourceType;
using jinja::to_string;
using Nodes = std::vector<const Node*>;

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

bool has_page(const Node& node) {
  const Value& show = node.config["docs"]["show"];
  const std::array others = {kTest, kUnitTest, kOperation, kSqlOperation};
  return node.enabled() && (show.is_nothing() || show.truthy()) && std::ranges::count(others, node.type) == 0;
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

/// A dict of lists, by the unique id of what is tested.
Value tests_by_subject(const Manifest& manifest, const SiteFacts& facts) {
  Value tests = Value::dict();
  for (const Node& test : manifest.nodes) {
    if ((test.type != kTest && test.type != kUnitTest) || !test.enabled()) continue;
    const Value entry = Value::dict({{"name", test.name}, {"kind", test.type == kUnitTest ? "unit test" : "singular"}});
    put(entry, "kind", test.fields["test_metadata"]["name"]);
    if (const Value& column = test.fields["column_name"]; column.is_string()) put(entry, "column", column);
    put(entry, "run", facts.runs[test.unique_id]);
    for (const std::string& id : test.depends_on) {
      const Node* parent = manifest.find(id);
      if (parent == nullptr || !is_about(test, *parent)) continue;
      if (tests[id].is_absent()) tests.as_dict().set(id, Value::list());
      tests[id].as_list().push_back(entry);
    }
  }
  return tests;
}

/// The columns that the database has, in its order, and then those that only the project describes.
Value columns_of(const Value& described, const Value& found) {
  Value columns = Value::list();
  std::unordered_map<std::string, Value> by_name;
  for (const Value* all : {&found, &described}) {
    if (!all->is_dict()) continue;
    for (const auto& [name, given] : all->as_dict()) {
      Value& column = by_name[lower(to_string(name))];
      if (column.is_none()) {
        column = columns.as_list().emplace_back(Value::dict({{"name", to_string(name)}}));
        put(column, "type", given[all == &found ? "type" : "data_type"]);
      }
      put(column, "description", given[all == &found ? "comment" : "description"]);
    }
  }
  return columns;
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

Value page_of(const Node& node, const SiteFacts& facts) {
  Value page = Value::dict({{"id", node.unique_id},
                            {"name", display_name(node)},
                            {"kind", resource_type_name(node.type)},
                            {"package", node.package_name},
                            {"path", node.original_file_path}});
  const Value& found = facts.catalog[node.unique_id];
  put(page, "materialized", node.materialized());
  put(page, "relation", node.fields["relation_name"]);
  put(page, "description", node.fields["source_description"]);
  put(page, "description", node.fields["description"]);
  put(page, "colour", node.config["docs"]["node_color"]);
  put(page, "tags", Value::list_of(node.tags));
  put(page, "columns", columns_of(node.fields["columns"], found["columns"]));
  if (node.source && node.type != kSeed) put(page, "source", node.source->text);
  put(page, "compiled", node.compiled.code);
  put(page, "details", details_of(node, found["stats"]));
  put(page, "run", facts.runs[node.unique_id]);
  return page;
}

/// By unique id. The sample keys are left out: they are rows of the database.
Value verdicts_of(const Value& verification) {
  Value verdicts = Value::dict();
  if (!verification["results"].is_list()) return verdicts;
  for (const Value& result : verification["results"].as_list()) {
    const Value verdict = Value::dict();
    for (const char* key : {"status", "missing", "extra", "different", "pending", "reason"})
      put(verdict, key, result[key]);
    put(verdicts, to_string(result["unique_id"]), verdict);
  }
  return verdicts;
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
  Nodes nodes;
  for (const Node& node : manifest.nodes) {
    if (has_page(node)) nodes.push_back(&node);
  }
  std::ranges::sort(nodes, {}, &Node::unique_id);
  const auto flows = flows_into(manifest, nodes);
  const Value tests = tests_by_subject(manifest, facts);
  const Value verdicts = verdicts_of(facts.verification);

  const Value pages = Value::list();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Value& page = pages.as_list().emplace_back(page_of(*nodes[i], facts));
    put(page, "from", Value::list({flows[i].begin(), flows[i].end()}));
    put(page, "tests", tests[nodes[i]->unique_id]);
    put(page, "verify", verdicts[nodes[i]->unique_id]);
  }
  const Value project = Value::dict({{"name", manifest.root().name},
                                     {"engine", facts.engine},
                                     {"target", facts.target},
                                     {"generated", iso_timestamp(now())},
                                     {"nodes", pages}});
  put(project, "verified", facts.verification["metadata"]["generated_at"]);
  put(project, "overview", manifest.docs[fmt::format("doc.{}.__overview__", manifest.root().name)]["block_contents"]);
  std::string text;
  append_scrubbed_json(text, project);
  // Scrubbing would break an image whose encoding happens to spell a short secret.
  const std::string images = jinja::to_json(images_of(manifest, facts.assets, text), kArtifactStyle);
  return text.insert(text.size() - 1, ",\"images\":" + images);
}

}  // namespace flowstone
