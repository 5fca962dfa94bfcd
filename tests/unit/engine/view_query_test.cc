#include <gtest/gtest.h>

#include "base/error.h"
#include "engine/clickhouse/views/query.h"
#include "sql/sections.h"

namespace flowstone::clickhouse::views {
namespace {

std::string sources_of(std::string_view query) {
  Strings names;
  for (const TableName& name : find_sources(query, "db").tables)
    names.push_back(name.table.empty() ? "-" : name.display());
  return join(names, " ");
}

TEST(ViewQuery, TheSourceIsTheLeftmostTable) {
  EXPECT_EQ(sources_of("select extract(day from d), a is distinct from b from x.a join b using k"), "x.a");
  EXPECT_EQ(sources_of("select (select 1 from b), * except (c) from (select * from (select * from a))"), "db.a");
  EXPECT_EQ(sources_of("from `x y`.`a``b` select 1"), "x y.a`b");
  EXPECT_EQ(sources_of("select 1"), "-");
  EXPECT_EQ(sources_of("select * from numbers(3)"), "-");
}

TEST(ViewQuery, ACteIsFollowedAndSeesOnlyThoseBeforeIt) {
  EXPECT_EQ(sources_of("with u as (select * from z), a as (select * from a), b as (select * from a) select * from b"),
            "db.a");
  EXPECT_EQ(sources_of("with a as (select * from b) select * from x.a"), "x.a");
}

TEST(ViewQuery, EachBranchOfAUnionHasASource) {
  EXPECT_EQ(sources_of("select * from (select * from a union all (select * from b))"), "db.a db.b");
  EXPECT_EQ(sources_of("select * from a join (select * from b union all select * from c) using k"), "db.a");
  EXPECT_TRUE(find_sources("(select * from a union all select * from a)", "db").outer_union);
  EXPECT_FALSE(find_sources("select * from (select * from a union all select * from a)", "db").outer_union);
}

TEST(ViewQuery, BrokenAndDeepQueriesDoNoHarm) {
  for (const char* query :
       {"", "(", ")", "select from", "select * from (", "union all select", "with as ( from", "() union select"})
    EXPECT_FALSE(find_sources(query, "db").tables.empty()) << query;
  EXPECT_THROW(find_sources(std::string(2000, '('), "db"), Error);
}

TEST(ViewQuery, AnotherTableAnswersToTheOldName) {
  const auto swapped = [](std::string_view query) { return with_table(query, {"db", "a"}, "`w`.`c`", "db"); };
  EXPECT_EQ(swapped("select a, a.k, db.a.v, 'db.a' from db.a final"),
            "select a, a.k, `a`.v, 'db.a' from `w`.`c` as `a` final");
  EXPECT_EQ(swapped("select 1 from a x join other.a using k"), "select 1 from `w`.`c` x join other.a using k");
  EXPECT_EQ(swapped("with a as (select 1 from db.a) select * from a"),
            "with a as (select 1 from `w`.`c` as `a`) select * from a");
}

TEST(ViewQuery, MarkersAreWholeLineComments) {
  const auto sections =
      split_sections("-- see a:begin\n--a:begin\nselect '--b:begin' /* --c:begin */\n-- a:end\nunion all");
  ASSERT_EQ(sections.size(), 1U);
  EXPECT_EQ(sections[0].name, "a");
  EXPECT_EQ(trim(sections[0].sql), "select '--b:begin' /* --c:begin */");
  EXPECT_THROW(split_sections("--a:begin\n--b:begin\n--b:end\n--a:end"), Error);
  EXPECT_THROW(split_sections("select 1 --a:end"), Error);
}

TEST(ViewQuery, ADefinitionGivesItsTargetAndSchedule) {
  const ViewDefinition view = parse_definition(
      "CREATE MATERIALIZED VIEW d.TO REFRESH EVERY 1 DAY DEPENDS ON d.AS APPEND TO `x.y`.`a\\`b` (`id` UInt8) AS "
      "SELECT 1");
  EXPECT_EQ(view.target, (TableName{"x.y", "a`b"}));
  EXPECT_EQ(view.refresh, "REFRESH EVERY 1 DAY DEPENDS ON d.AS APPEND");
  EXPECT_EQ(
      parse_definition("CREATE MATERIALIZED VIEW d.v (`id` UInt8) ENGINE = Log TTL t TO DISK 'a' AS SELECT 1").target,
      TableName{});
}

}  // namespace
}  // namespace flowstone::clickhouse::views
