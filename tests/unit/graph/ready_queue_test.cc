#include "graph/ready_queue.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "graph/gates.h"
#include "graph/sketch.h"

namespace flowstone {
namespace {

using enum ResourceType;

/// Plays the queue on one worker. A skipped node has a `-` in front.
Strings play(const Graph& graph, const NodeSet& selected, bool tests_gate, const std::string& failing = "",
             const Holding& holding = {}) {
  ReadyQueue queue(graph, selected, tests_gate ? WaitFor::kTests : WaitFor::kParents, holding);
  Strings order;
  while (const std::optional<ReadyQueue::Step> step = queue.next()) {
    const std::string& name = graph.node(step->id).name;
    order.push_back((step->blocked_by != nullptr ? "-" : "") + name);
    queue.finish(step->id, name == failing);
  }
  EXPECT_TRUE(queue.done());
  return order;
}

NodeSet everything(const Graph& graph) {
  NodeSet set(graph.size(), true);
  return set;
}

TEST(Graph, PrintsTheWholeCycleAndNothingThatMerelyHangsFromIt) {
  Sketch sketch;
  sketch.add("below", {"a"});
  sketch.add("a", {"b", "top"});
  sketch.add("b", {"c"});
  sketch.add("c", {"a"});
  sketch.add("top");
  try {
    const Graph graph(sketch.manifest);
    FAIL();
  } catch (const Error& error) {
    EXPECT_TRUE(error.cause.starts_with("Found a cycle: a --> b --> c --> a\n")) << error.cause;
    EXPECT_TRUE(contains(error.cause, "model c (models/c.sql) depends on a"));
  }
}

TEST(ReadyQueue, StartsTheLongestChainFirstThenGoesByName) {
  Sketch sketch;
  sketch.add("b");
  sketch.add("a");
  sketch.add("z");
  sketch.add("y", {"z"});
  sketch.add("x", {"y"});
  const Graph graph(sketch.manifest);
  EXPECT_EQ(play(graph, everything(graph), false), (Strings{"z", "y", "a", "b", "x"}));
}

TEST(ReadyQueue, OrdersAndSkipsThroughNodesThatAreNotSelected) {
  Sketch sketch;
  sketch.add("z");
  sketch.add("between", {"z"});
  sketch.add("a", {"between"});
  const Graph graph(sketch.manifest);
  ReadyQueue queue(graph, {true, false, true}, WaitFor::kParents);
  EXPECT_EQ(queue.next()->id, 0U);
  EXPECT_FALSE(queue.next());
  EXPECT_EQ(play(graph, {true, false, true}, false, "z"), (Strings{"z", "-a"}));
}

TEST(ReadyQueue, RunsAUnitTestBeforeItsModelAndAfterTheTestsAboveIt) {
  Sketch sketch;
  sketch.add("top");
  sketch.add("top_test", {"top"}, kTest);
  sketch.add("model", {"top"});
  sketch.add("unit", {"model"}, kUnitTest);
  const Graph graph(sketch.manifest);
  EXPECT_EQ(play(graph, everything(graph), true, "unit"), (Strings{"top", "top_test", "unit", "-model"}));
  EXPECT_EQ(play(graph, everything(graph), true, "top_test"), (Strings{"top", "top_test", "-unit", "-model"}));
}

TEST(ReadyQueue, HandlesAVeryLongChain) {
  constexpr int kLength = 50'000;
  Sketch sketch;
  sketch.add_chain(kLength);
  sketch.add("pair", {"n0", "n1"}, kTest);
  const Graph graph(sketch.manifest);
  const Strings order = play(graph, everything(graph), true, "pair");
  ASSERT_EQ(order.size(), kLength + 1U);
  EXPECT_EQ(order[2], "pair");
  EXPECT_EQ(order.back(), "-n49999");
}

TEST(Gates, NeedNoEdgeForEachPairOfTestAndChild) {
  constexpr int kEach = 1000;
  Sketch sketch;
  sketch.add("hub");
  for (int i = 0; i < kEach; ++i) {
    sketch.add(fmt::format("test{}", i), {"hub"}, kTest);
    sketch.add(fmt::format("child{}", i), {"hub"});
  }
  const Graph graph(sketch.manifest);
  std::size_t edges = 0;
  for (const NodeIds& targets : edges_with_test_gates(graph, everything(graph))) edges += targets.size();
  EXPECT_EQ(edges, 4U * kEach);
}

Sketch random_project(std::mt19937& random) {
  constexpr unsigned kUpstream = 25;
  constexpr unsigned kTests = 100;
  Sketch sketch;
  const auto parents = [&](unsigned below, unsigned count) {
    Strings names;
    while (below > 0 && names.size() < count) names.push_back(fmt::format("n{}", random() % below));
    return names;
  };
  for (unsigned i = 0; i < kUpstream; ++i) {
    sketch.add(fmt::format("n{}", i), parents(i, random() % 3), random() % 4 == 0 ? kFunction : kModel);
  }
  for (unsigned i = 0; i < kTests; ++i) sketch.add(fmt::format("t{}", i), parents(kUpstream, 1 + random() % 4), kTest);
  return sketch;
}

/// dbt's rule, spelt out: the test holds back each model that has all of its parents as ancestors, and so all below.
NodeSet held_back_by(const Graph& graph, NodeId test) {
  NodeSet held(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    NodeSet above(graph.size());
    for (const NodeId parent : graph.parents(id)) above[parent] = true;
    above = graph.with_ancestors(above);
    held[id] =
        graph.node(id).type == kModel && std::ranges::all_of(graph.parents(test), [&](NodeId p) { return above[p]; });
  }
  return graph.with_descendants(held);
}

TEST(Gates, SkipJustWhatDbtsRuleSkips) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    const Sketch sketch = random_project(random);
    const Graph graph(sketch.manifest);
    const NodeId test = graph.size() - 1 - random() % 100;
    const NodeSet held = held_back_by(graph, test);
    const Strings order = play(graph, everything(graph), true, graph.node(test).name);
    ASSERT_EQ(order.size(), graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
      ASSERT_EQ(std::ranges::count(order, "-" + graph.node(id).name) == 1, held[id]) << round << " " << id;
    }
  }
}

Holding holding_all(const Graph& graph) { return {everything(graph), NodeSet(graph.size())}; }

TEST(Audits, PublishTheModelThatDeclaresATestLastAndDoNotSkipItForTheOther) {
  Sketch sketch;
  sketch.add("a");
  sketch.add("b");
  sketch.add("pair", {"a", "b"}, kTest).fields.as_dict().set("attached_node", "a");
  const Graph graph(sketch.manifest);
  EXPECT_EQ(play(graph, everything(graph), true, "b", holding_all(graph)), (Strings{"b", "a", "-pair"}));
}

TEST(Audits, TakeEachTestOnceAndStartAfterAllElseThatItReads) {
  std::mt19937 random(2);
  for (int round = 0; round < 60; ++round) {
    const Sketch sketch = random_project(random);
    const Graph graph(sketch.manifest);
    ReadyQueue queue(graph, everything(graph), WaitFor::kTests, holding_all(graph));
    NodeSet finished(graph.size());
    std::vector<int> audits(graph.size());
    while (!queue.done()) {
      NodeIds running;
      while (const std::optional<ReadyQueue::Step> step = queue.next()) running.push_back(step->id);
      ASSERT_FALSE(running.empty());
      for (const NodeId id : running) {
        for (const AuditedTest& audited : queue.audit_of(id)) {
          ++audits[audited.test];
          for (const NodeId parent : graph.parents(audited.test)) ASSERT_TRUE(parent == id || finished[parent]);
        }
      }
      for (const NodeId id : running) {
        finished[id] = true;
        queue.finish(id, false);
      }
    }
    for (NodeId id = 0; id < graph.size(); ++id) ASSERT_EQ(audits[id], graph.node(id).type == kTest ? 1 : 0);
  }
}

}  // namespace
}  // namespace flowstone
