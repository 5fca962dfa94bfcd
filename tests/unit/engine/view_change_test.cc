#include <gtest/gtest.h>

#include "engine/clickhouse/views/ownership.h"
#include "engine/clickhouse/views/parts.h"

namespace flowstone::clickhouse::views {
namespace {

using enum Step::Kind;
using Steps = std::vector<Step>;

TableName named(std::string table) { return {"db", std::move(table)}; }

void add_table(Deployment& deployment, const std::string& name, const std::string& engine = "MergeTree",
               const std::string& uuid = "") {
  deployment.tables[named(name)] = {.name = named(name), .engine = engine, .uuid = uuid};
}

void add_view(Deployment& deployment, const std::string& name, const std::string& source, const std::string& target,
              const std::string& uuid = "") {
  add_table(deployment, name, "MaterializedView", uuid);
  deployment.tables[named(name)].view.target = named(target);
  deployment.tables[named(source)].readers.push_back(named(name));
}

Change full_refresh() {
  return {.target = named("t"),
          .rebuilds = true,
          .feeds = {{.view = {named("t_mv"), "select 'é'"},
                     .sources = {named("src")},
                     .history = true,
                     .succeeds = true,
                     .tapped = true}},
          .retired = {{named("t_mv"), "old view", "select 2", named("src")}},
          .target_uuid = "old table",
          .draft_uuid = "new table"};
}

TEST(ViewChange, AFullRefreshSwapsWhileNoViewWrites) {
  EXPECT_EQ(plan_steps(full_refresh()),
            (Steps{{kRetire}, {kDrain}, {kSwap}, {kOpen}, {kAwait}, {kUngate}, {kDrain}, {kCatchUp}}));
}

TEST(ViewChange, InAChainTheOldViewStopsAtAGate) {
  Change change = full_refresh();
  change.chained = true;
  EXPECT_EQ(plan_steps(change), (Steps{{kClose},
                                       {kAwait},
                                       {kRetire},
                                       {kDrain},
                                       {kTopUp},
                                       {kSwap},
                                       {kOpen},
                                       {kAwait},
                                       {kUngate},
                                       {kDrain},
                                       {kCatchUp}}));
  EXPECT_FALSE(change.can_repeat());
}

TEST(ViewChange, AnIdleOrUntappedSourceIsNotWaitedFor) {
  Change change = full_refresh();
  change.skips_gate = true;
  EXPECT_EQ(plan_steps(change),
            (Steps{{kRetire}, {kDrain}, {kSwap}, {kOpen}, {kDrain}, {kUngate}, {kDrain}, {kCatchUp}}));
  change.feeds[0].tapped = false;
  EXPECT_EQ(plan_steps(change), (Steps{{kRetire}, {kDrain}, {kSwap}, {kOpen}}));
}

TEST(ViewChange, ASharedTargetGetsTheHistoryOnlyOnceTheViewExists) {
  Change change = full_refresh();
  change.rebuilds = false;
  change.retired.clear();
  EXPECT_EQ(plan_steps(change), (Steps{{kOpen}, {kAddHistory}, {kAwait}, {kUngate}, {kDrain}, {kCatchUp}}));
}

TEST(ViewChange, RecoveryGoesByWhatIsDeployed) {
  Change change = full_refresh();
  Deployment deployment;
  add_table(deployment, "t", "MergeTree", "new table");
  EXPECT_EQ(plan_recovery(change, {}, deployment), Recovery::kFinish);
  EXPECT_EQ(plan_recovery(change, {{"repeat", ""}}, deployment), Recovery::kRepeat);

  change.feeds[0].tapped = false;
  add_view(deployment, "t_mv", "src", "t", "old view");
  EXPECT_EQ(plan_recovery(change, {}, deployment), Recovery::kFinishOverGap);
  add_view(deployment, "t_mv", "src", "t", "new view");
  EXPECT_EQ(plan_recovery(change, {}, deployment), Recovery::kFinish);

  add_table(deployment, "t", "MergeTree", "rebuilt by another tool");
  EXPECT_EQ(plan_recovery(change, {}, deployment), Recovery::kUndo);
}

TEST(ViewChange, TheJournalKeepsAChange) {
  const Change change = decode(encode(full_refresh()));
  EXPECT_EQ(plan_steps(change), plan_steps(full_refresh()));
  EXPECT_EQ(change.feeds.at(0).view.query, "select 'é'");
  EXPECT_EQ(change.retired.at(0).source, named("src"));
  EXPECT_EQ(change.draft_uuid, "new table");
}

TEST(ViewChange, ASourceWhoseInsertsCannotBeSeenGetsNoGate) {
  Change change = full_refresh();
  change.chained = true;
  change.feeds[0].unseen = "a grant is missing";
  EXPECT_EQ(plan_steps(change),
            (Steps{{kRetire}, {kDrain}, {kSwap}, {kOpen}, {kDrain}, {kUngate}, {kDrain}, {kCatchUp}}));
}

TEST(ViewSnapshot, APartIsFoundByItsHashInItsPartition) {
  const Parts source = {{"p", "a", 1, 4}, {"q", "b", 2, 2}, {"p", "b", 5, 5}, {"p", "c", 1, 5}};
  EXPECT_EQ(find_originals({{"p", "b"}, {"p", "a"}}, source), (Parts{source[0], source[2]}));
  EXPECT_EQ(find_originals({{"q", "a"}}, source), std::nullopt);
  EXPECT_EQ(find_originals({{"p", "a"}, {"p", "c"}}, source), std::nullopt) << "they share blocks";
}

TEST(ViewSnapshot, EqualInsertsAreCountedOnceEach) {
  const Parts source = {{"p", "one", 2, 2}, {"p", "one", 3, 3}, {"p", "one", 4, 4},
                        {"p", "two", 3, 4}, {"p", "two", 1, 2}, {"p", "one", 5, 5}};
  EXPECT_EQ(find_originals({{"p", "one"}, {"p", "two"}, {"p", "one"}}, source),
            (Parts{source[4], source[1], source[2]}));
}

TEST(ViewSnapshot, AnInsertMayBeOnBothSides) {
  const Division division = divide_inserts({{"p", 3, "a"}, {"p", 5, "b"}, {"q", 3, "b"}, {"p", 6, "c"}, {"p", 8, "d"}},
                                           {{"p", "", 1, 5}, {"p", "", 8, 8}});
  EXPECT_EQ(division.inside, (std::set<std::string>{"a", "b", "d"}));
  EXPECT_EQ(division.outside, (std::set<std::string>{"b", "c"}));
}

TEST(ViewChange, AQueueFarUpstreamIsFound) {
  Deployment deployment;
  for (const char* name : {"raw", "clean"}) add_table(deployment, name);
  add_table(deployment, "topic", "Kafka");
  add_view(deployment, "cleaner", "raw", "clean");
  EXPECT_EQ(unseen_inserts(deployment, {named("clean")}), std::nullopt);
  add_view(deployment, "consumer", "topic", "raw");
  EXPECT_TRUE(contains(unseen_inserts(deployment, {named("clean")}).value_or(""), "Kafka table db.topic"));
}

TEST(ViewOwnership, WorkTablesBelongToOneTarget) {
  Deployment deployment;
  for (const char* name : {"_flowstone_slot0_t", "_flowstone_fill_x_t", "_flowstone_stage_t", "_flowstone_views"})
    add_table(deployment, name);
  EXPECT_EQ(deployment.work_of(named("t")), TableNames{named("_flowstone_slot0_t")});
}

TEST(ViewOwnership, OnlyARecordOrACurrentSectionsNameMakesAViewOurs) {
  Deployment deployment;
  for (const char* name : {"t_mv", "t_old"}) add_view(deployment, name, "src", "t");
  const IsModel none = [](const TableName&) { return false; };
  EXPECT_TRUE(implicit_views(deployment, named("t"), {}, none).empty());
  EXPECT_EQ(implicit_views(deployment, named("t"), {named("t_mv")}, none), std::vector{deployment.find(named("t_mv"))});
  EXPECT_TRUE(implicit_views(deployment, named("t"), {}, [](const TableName&) { return true; }).empty());
  deployment.records[{named("t_old"), named("t")}] = {named("t_old"), named("t"), true};
  EXPECT_EQ(implicit_views(deployment, named("t"), {}, none), std::vector{deployment.find(named("t_old"))});
}

}  // namespace
}  // namespace flowstone::clickhouse::views
