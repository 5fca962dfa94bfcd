#include "manifest/manifest.h"

#include <gtest/gtest.h>

#include "jinja/json.h"
#include "jinja/ops.h"
#include "manifest/node_json.h"

namespace flowstone {
namespace {

class ManifestTest : public testing::Test {
 protected:
  ManifestTest() { manifest.packages = {{"root"}, {"one"}, {"two"}}; }

  Node& add(const std::string& package, const std::string& name, std::string_view fields = "{}",
            ResourceType type = ResourceType::kModel) {
    const std::string id = package + "." + name + std::to_string(manifest.nodes.size());
    return manifest.nodes.add(std::make_unique<Node>(Node{
        .type = type, .unique_id = id, .name = name, .package_name = package, .fields = jinja::from_json(fields)}));
  }

  Manifest manifest;
};

TEST_F(ManifestTest, ARefPrefersTheRootThenItsOwnPackage) {
  const Node& one = add("one", "a");
  const Node& two = add("two", "a");
  EXPECT_EQ(manifest.resolve_ref({"", "a"}, "two"), &two);
  const Node& root = add("root", "a");
  EXPECT_EQ(manifest.resolve_ref({"", "a"}, "two"), &root);
  EXPECT_EQ(manifest.resolve_ref({"one", "a"}, "two"), &one);
  EXPECT_EQ(manifest.resolve_ref({"", "b"}, "two"), nullptr);
  manifest.packages[0].settings =
      jinja::from_json(R"({"flags": {"require_ref_searches_node_package_before_root": true}})");
  EXPECT_EQ(manifest.resolve_ref({"", "a"}, "two"), &two);
}

TEST_F(ManifestTest, ARefWithoutAVersionMeansTheLatest) {
  const Node& first = add("root", "a", R"({"version": 1, "latest_version": 1})");
  const Node& second = add("root", "a", R"({"version": 2, "latest_version": 1})");
  EXPECT_EQ(manifest.resolve_ref({"", "a"}, "root"), &first);
  EXPECT_EQ(manifest.resolve_ref({"", "a", "2"}, "root"), &second);
  EXPECT_EQ(manifest.resolve_ref({"", "a", 3}, "root"), nullptr);
}

TEST_F(ManifestTest, OnlyModelsSeedsAndSnapshotsCanBeReferred) {
  const Node& source = add("root", "a", R"({"source_name": "raw"})", ResourceType::kSource);
  add("root", "a", "{}", ResourceType::kExposure);
  EXPECT_EQ(manifest.resolve_ref({"", "a"}, "root"), nullptr);
  EXPECT_EQ(manifest.resolve_source("raw", "a", "one"), &source);
  EXPECT_TRUE(graph_value(manifest)["sources"][source.unique_id].is_dict());
}

TEST_F(ManifestTest, ANodesValueSharesNothingWithIt) {
  const Node& node = add("root", "a", R"({"meta": {"k": [1]}})");
  const Value value = node_value(node);
  value["meta"]["k"].as_list().clear();
  value["refs"].as_list().emplace_back(1);
  EXPECT_EQ(jinja::repr(node_value(node)["meta"]), "{'k': [1]}");
  EXPECT_FALSE(node_value(node)["refs"].truthy());
}

TEST_F(ManifestTest, CompiledCodeAppearsOnlyOnceThereIsSome) {
  Node& node = add("root", "a");
  EXPECT_TRUE(node_value(node)["compiled"].is_absent());
  node.compiled = {.done = true, .code = "select 1"};
  EXPECT_EQ(node_value(node)["compiled_code"].as_string(), "select 1");
}

TEST_F(ManifestTest, TheJsonOfANodeIsThatOfItsValue) {
  NodeJson writer;
  for (std::size_t type = 0; type < kResourceTypeCount; ++type) {
    Node& node =
        add("root", "a\"", R"({"test_metadata": {}, "tags": ["é"], "own": 1})", static_cast<ResourceType>(type));
    node.config = Value::dict({{"type", type}});
    node.source = make_source("a.sql", "select\n1");
    node.fqn = node.depends_on = node.depends_on_macros = {"x", "y"};
    for (const bool done : {false, true}) {
      if (done) node.compiled = {.done = true, .code = "2", .ephemeral = {"e"}, .macros = {"z", "x"}, .path = "p"};
      std::string json;
      writer.append(json, node, node.compiled);
      EXPECT_EQ(json, jinja::to_json(node_value(node), kArtifactStyle));
    }
  }
}

}  // namespace
}  // namespace flowstone
