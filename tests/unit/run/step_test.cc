#include "run/step.h"

#include <gtest/gtest.h>

#include <stdexcept>

#include "graph/sketch.h"
#include "jinja/ops.h"
#include "run/hooks.h"
#include "run/run.h"

namespace flowstone {
namespace {

TEST(Attempt, TurnsAnyExceptionIntoAnErrorOfTheNode) {
  Sketch sketch;
  NodeResult result{.node = &sketch.add("orders")};
  EXPECT_TRUE(attempt(result, "compile", [] {}));
  EXPECT_FALSE(attempt(result, "execute", [] { throw std::out_of_range("index"); }));
  EXPECT_EQ(result.message, "Internal Error in model orders (models/orders.sql)\n  index");
  EXPECT_EQ(result.timing.size(), 2U);
}

TEST(Outcome, IsSpoiltBySkipsButNotByWarningsOrSkippedExposures) {
  Sketch sketch;
  RunOutcome outcome;
  outcome.results.push_back({.node = &sketch.add("test", {}, ResourceType::kTest), .status = NodeStatus::kWarn});
  outcome.results.push_back(
      {.node = &sketch.add("board", {}, ResourceType::kExposure), .status = NodeStatus::kSkipped});
  EXPECT_TRUE(outcome.succeeded());
  outcome.results.push_back({.node = &sketch.add("orders"), .status = NodeStatus::kSkipped});
  EXPECT_FALSE(outcome.succeeded());
}

TEST(Hooks, OfPackagesComeByNameAndThoseOfTheRootLast) {
  Sketch sketch;
  for (const char* package : {"shop", "zebra", "audit"}) {
    Node& hook = sketch.add(package, {}, ResourceType::kOperation);
    hook.package_name = package;
    hook.tags = {"on-run-end"};
  }
  Strings names;
  for (const Node* hook : find_hooks(sketch.manifest, "on-run-end")) names.push_back(hook->name);
  EXPECT_EQ(names, (Strings{"audit", "zebra", "shop"}));
  EXPECT_TRUE(find_hooks(sketch.manifest, "on-run-start").empty());
}

TEST(Hooks, SeeOnlyTheSchemasThatWereWrittenTo) {
  Sketch sketch;
  std::vector<NodeResult> results;
  for (const NodeStatus status : {NodeStatus::kSuccess, NodeStatus::kError, NodeStatus::kSkipped}) {
    Node& node = sketch.add(std::string(status_name(status)));
    node.database = "db";
    node.schema = node.name;
    results.push_back({.node = &node, .status = status});
  }
  const Value names = end_hook_names(results);
  EXPECT_EQ(jinja::repr(names["database_schemas"]), "[('db', 'success')]");
  EXPECT_EQ(names["results"].as_list().size(), 3U);
}

}  // namespace
}  // namespace flowstone
