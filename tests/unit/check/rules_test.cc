#include <gtest/gtest.h>

#include "check/rules.h"
#include "engine/clickhouse/formatted_query.h"
#include "sql/simplify.h"

namespace flowstone::check {
namespace {

/// The rules that a query breaks. It is written as ClickHouse prints one, and `NEW` stands for its incremental filter.
std::string broken(const std::string& query, Model model = {},
                   const std::string& filter = "ts > (SELECT max(ts) FROM s.fact)") {
  model.table = {"s", "fact"};
  const auto read = [&](const std::string& where) {
    return sql::simplify(clickhouse::read_formatted(replace_all(query, " NEW", where), {"sum"}));
  };
  const sql::Query full = read("");
  Strings rules;
  for (const Finding& finding : find_drift(read(" WHERE " + filter), &full, model)) rules.emplace_back(finding.rule);
  return join(rules, " ");
}

TEST(CheckRules, AWindowMustSeeWholePartitions) {
  const std::string query = "SELECT sum(x) OVER (PARTITION BY who ORDER BY ts ASC) AS n FROM raw NEW";
  EXPECT_EQ(broken(query), kWindowOverHistory);
  EXPECT_EQ(broken(query, {.key = {"id"}}, "who IN (SELECT who FROM raw WHERE ts > now())"), "");
  EXPECT_EQ(broken("SELECT * FROM (SELECT ts, sum(x) OVER () AS n FROM raw) NEW"), "");
}

TEST(CheckRules, TheLatestRowIsKeptForExactlyTheKey) {
  const std::string query = "SELECT * FROM raw NEW QUALIFY row_number() OVER (PARTITION BY a, b ORDER BY ts DESC) = 1";
  EXPECT_EQ(broken(query, {.key = {"b", "a"}}), "");
  EXPECT_EQ(broken(query, {.key = {"a"}}), kWindowOverHistory);
  EXPECT_EQ(broken(query, {.key = {"a", "b", "c"}}), kWindowOverHistory);
  EXPECT_EQ(broken(replace_all(query, "= 1", "= 2"), {.key = {"a", "b"}}), kWindowOverHistory);
}

TEST(CheckRules, ABoundMustLieBetweenTwoGroups) {
  const std::string query = "SELECT toDate(ts) AS day, sum(x) AS n FROM raw NEW GROUP BY ALL";
  const Model keyed{.key = {"day"}};
  for (const char* whole : {"ts >= (SELECT max(day) FROM s.fact)", "day > '2026-01-05'", "ts >= (today() - 3)",
                            "ts >= '2026-01-05 00:00:00'"})
    EXPECT_EQ(broken(query, keyed, whole), "") << whole;
  for (const char* cut :
       {"ts > (SELECT max(day) FROM s.fact)", "ts >= (now() - 3)", "ts >= '2026-01-05 09:00:00'", "id > 7"})
    EXPECT_EQ(broken(query, keyed, cut), kDedupeWithoutKey) << cut;
}

TEST(CheckRules, ABatchHoldsOnlyShorterPeriodsWhole) {
  const Model daily{.replaces = true, .batch = Grid::days()};
  EXPECT_EQ(broken("SELECT toStartOfHour(ts) AS t, sum(x) FROM raw NEW GROUP BY t", daily, "ts >= '2026-01-01'"), "");
  EXPECT_EQ(broken("SELECT toStartOfMonth(ts) AS t, sum(x) FROM raw NEW GROUP BY t", daily, "ts >= '2026-01-01'"),
            kDedupeWithoutKey);
}

TEST(CheckRules, GroupsThatTakeInTheTableAreSound) {
  EXPECT_EQ(broken("SELECT k, sum(n) FROM (SELECT k, sum(x) AS n FROM raw NEW GROUP BY k UNION ALL SELECT k, n FROM "
                   "s.fact) GROUP BY k",
                   {.key = {"k"}}),
            "");
  EXPECT_EQ(broken("SELECT g.k AS k, g.n + t.n AS n FROM (SELECT k, sum(x) AS n FROM raw NEW GROUP BY k) AS g LEFT "
                   "JOIN s.fact AS t ON t.k = g.k",
                   {.key = {"k"}}),
            "");
}

TEST(CheckRules, ASelfJoinNeedsBothSidesFiltered) {
  const std::string fresh = "WITH f AS (SELECT * FROM raw NEW) SELECT a.id AS id FROM f AS a INNER JOIN ";
  EXPECT_EQ(broken(fresh + "f AS b ON a.parent = b.id", {.key = {"id"}}), kSelfJoin);
  EXPECT_EQ(broken(fresh + "raw AS b ON a.parent = b.id"), "");
  EXPECT_EQ(broken(fresh + "f AS b USING (id)", {.key = {"id"}}), "");
}

TEST(CheckRules, OnlyWhatFeedsTheResultCounts) {
  EXPECT_EQ(broken("WITH unused AS (SELECT DISTINCT a FROM raw NEW ORDER BY a ASC) SELECT * FROM raw NEW"), "");
  EXPECT_EQ(broken("SELECT a FROM raw UNION ALL (SELECT a FROM raw NEW ORDER BY a ASC)"), kOrderWithoutLimit);
}

TEST(CheckRules, ALongChainOfDoublingsIsTracedOnce) {
  std::string query = "WITH c0 AS (SELECT x, ts FROM raw NEW)";
  for (int i = 1; i <= 200; ++i)
    query += ", c" + std::to_string(i) + " AS (SELECT x + x AS x FROM c" + std::to_string(i - 1) + ")";
  EXPECT_EQ(broken(query + " SELECT DISTINCT x FROM c200"), kDedupeWithoutKey);
}

}  // namespace
}  // namespace flowstone::check
