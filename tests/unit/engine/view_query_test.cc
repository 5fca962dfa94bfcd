#include <gtest/gtest.h>

#include "base/error.h"
#include "engine/clickhouse/formatted_query.h"
#include "engine/clickhouse/views/sources.h"
#include "sql/sections.h"

namespace flowstone::clickhouse::views {
namespace {

/// The query is as the server formats it.
std::string sources_of(std::string_view query) {
  Strings names;
  for (const TableName& name : find_sources(read_formatted(query, {}), "db"))
    names.push_back(name.table.empty() ? "-" : name.display());
  return join(names, " ");
}

TEST(ViewQuery, TheSourceIsTheLeftmostTable) {
  EXPECT_EQ(sources_of("SELECT toDayOfMonth(d), a IS DISTINCT FROM b FROM x.a INNER JOIN b USING (k)"), "x.a");
  EXPECT_EQ(sources_of("SELECT (SELECT 1 FROM b), * EXCEPT c FROM (SELECT * FROM (SELECT * FROM a))"), "db.a");
  EXPECT_EQ(sources_of("SELECT 1 FROM `x y`.`a\\`b`"), "x y.a`b");
  EXPECT_EQ(sources_of("SELECT 1"), "-");
  EXPECT_EQ(sources_of("SELECT * FROM numbers(3)"), "-");
}

TEST(ViewQuery, ACteIsFollowedAndSeesOnlyThoseBeforeIt) {
  EXPECT_EQ(sources_of("WITH u AS (SELECT * FROM z), a AS (SELECT * FROM a), b AS (SELECT * FROM a) SELECT * FROM b"),
            "db.a");
  EXPECT_EQ(sources_of("WITH a AS (SELECT * FROM b) SELECT * FROM x.a"), "x.a");
}

TEST(ViewQuery, ANameInCapitalsIsNoKeyword) {
  EXPECT_EQ(sources_of("WITH FINAL AS (SELECT 1. FROM SETTINGS.ORDER AS LEFT) SELECT * FROM FINAL"), "SETTINGS.ORDER");
}

TEST(ViewQuery, EachBranchOfAUnionHasASource) {
  EXPECT_EQ(sources_of("SELECT * FROM (SELECT * FROM a UNION ALL (SELECT * FROM b))"), "db.a db.b");
  EXPECT_EQ(sources_of("SELECT * FROM a INNER JOIN (SELECT * FROM b UNION ALL SELECT * FROM c) USING (k)"), "db.a");
}

TEST(ViewQuery, SettingsGoAroundAUnionAndAfterAnyOtherQuery) {
  EXPECT_EQ(under_settings("select 1 union all (select 2)", "a = 1"),
            "select * from (\nselect 1 union all (select 2)\n)\nsettings a = 1");
  EXPECT_EQ(under_settings("select * except (k) from (select 1 union all select 2)", "a = 1"),
            "select * except (k) from (select 1 union all select 2)\nsettings a = 1");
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
