#include "graph/select.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "graph/sketch.h"
#include "jinja/json.h"

namespace flowstone {
namespace {

class Select : public testing::Test {
 protected:
  Strings select(SelectionRequest request) {
    request.types = {ResourceType::kModel};
    const Graph graph(sketch.manifest);
    Strings names;
    for (const NodeId id : graph.sorted(select_nodes(graph, request, events))) names.push_back(graph.node(id).name);
    return names;
  }

  std::string refusal(const SelectionRequest& request) {
    try {
      select(request);
    } catch (const Error& error) {
      return error.render();
    }
    return "";
  }

  void define(const std::string& name, std::string_view definition) {
    sketch.manifest.selectors.as_dict().set(name, Value::dict({{"definition", jinja::from_json(definition)}}));
  }

  Sketch sketch;
  RecordedEvents events;
};

TEST_F(Select, WalksAVeryLongChain) {
  sketch.add_chain(50'000);
  EXPECT_EQ(select({.select = {"@n25000"}}).size(), 50'000U);
  EXPECT_EQ(select({.select = {"99999999999999999999999+n9+2"}}).size(), 12U);
  EXPECT_EQ(select({.select = {"0+n9+0"}}), Strings{"n9"});
}

TEST_F(Select, WarnsOfEachWordThatMatchesNothing) {
  sketch.add("orders");
  EXPECT_EQ(select({.select = {"orders ordrs"}, .exclude = {"tag:x"}}), Strings{"orders"});
  ASSERT_EQ(events.warnings.size(), 2U);
  EXPECT_TRUE(contains(events.warnings[0], "'ordrs' does not match any enabled nodes. Did you mean 'orders'?"));
  EXPECT_TRUE(contains(events.warnings[1], "'tag:x'"));
}

TEST_F(Select, RefusesByName) {
  sketch.add("a");
  EXPECT_TRUE(contains(refusal({.select = {"state:modified+"}}), "no comparison manifest"));
  EXPECT_TRUE(contains(refusal({.select = {"tagg:x"}}), "Did you mean 'tag'?"));
  EXPECT_TRUE(contains(refusal({.select = {"@a+"}}), "incompatible"));
  EXPECT_TRUE(contains(refusal({.select = {"source:a.b.c.d"}}), "Invalid source selector"));
  EXPECT_TRUE(contains(refusal({.selector = "nightly"}), "Could not find a selector named 'nightly'"));
}

TEST_F(Select, RefusesSelectorsThatAreCircularOrMalformed) {
  define("a", R"("selector:b")");
  define("b", R"({"method": "selector", "value": "a"})");
  define("list", "[1]");
  define("depth", R"({"method": "fqn", "value": "x", "parents": true, "parents_depth": "far"})");
  EXPECT_TRUE(contains(refusal({.selector = "a"}), "a --> b --> a"));
  EXPECT_TRUE(contains(refusal({.selector = "list"}), "in selector list (selectors.yml)"));
  EXPECT_TRUE(contains(refusal({.selector = "depth"}), "'far'"));
}

TEST_F(Select, ResolvesASelectorOnceHoweverOftenItIsNamed) {
  sketch.add("a");
  define("s0", R"("a")");
  for (int i = 1; i <= 64; ++i) {
    define(fmt::format("s{}", i), fmt::format(R"({{"union": ["selector:s{0}", "selector:s{0}"]}})", i - 1));
  }
  EXPECT_EQ(select({.selector = "s64"}), Strings{"a"});
}

}  // namespace
}  // namespace flowstone
