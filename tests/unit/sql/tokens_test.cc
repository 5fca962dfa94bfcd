#include "sql/tokens.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace flowstone {
namespace {

constexpr SqlSyntax kStandard = SqlSyntax::kStandard;

std::string_view without_terminator(std::string_view sql) { return flowstone::without_terminator(sql, kStandard); }
std::string prepend_ctes(std::string_view sql, std::string_view ctes) {
  return flowstone::prepend_ctes(sql, ctes, kStandard);
}

TEST(SqlText, BackslashesEscapeOnlyWhereTheSyntaxSaysSo) {
  using Views = std::vector<std::string_view>;
  EXPECT_EQ(split_statements(R"(a '\'; b' # c;)", SqlSyntax::kBackslashes), (Views{R"(a '\'; b')"}));
  EXPECT_EQ(split_statements(R"(a '\'; b;;)", kStandard), (Views{R"(a '\')", "b"}));
}

TEST(SqlText, OnlyATerminatorIsRemoved) {
  EXPECT_EQ(without_terminator("select 1; -- a\n/* b /* c */ ; */ ;"), "select 1");
  EXPECT_EQ(without_terminator("select 1; select 2;"), "select 1; select 2");
  EXPECT_EQ(without_terminator("-- nothing;"), "");
  for (const std::string_view whole : {"select ';'", "select 'it''s;'", "select \"a;\"", "select $x$ ' -- $x$",
                                       "select e'\\';'", "select '\\'", "select 'open;"}) {
    EXPECT_EQ(without_terminator(whole), whole);
  }
}

TEST(SqlText, ListsSplitOutsideBracketsAndQuotes) {
  EXPECT_EQ(split_list(" a , f(b, [c, d]) || ',' -- e, f\n,, \"g,h\"", kStandard),
            (Strings{"a", "f(b, [c, d]) || ','", "\"g,h\""}));
}

TEST(SqlText, CtesGoBeforeTheQuerysOwn) {
  EXPECT_EQ(prepend_ctes("-- with\nselect 1", "a as (1)"), "with a as (1) -- with\nselect 1");
  EXPECT_EQ(prepend_ctes("WITH b as (2) from b", "a as (1)"), "WITH a as (1), b as (2) from b");
  EXPECT_EQ(prepend_ctes("with recursive b as (2) from b", "a as (1)"), "with recursive a as (1), b as (2) from b");
}

TEST(SqlText, TransactionsAreFollowed) {
  EXPECT_TRUE(transaction_open_after("commit; BEGIN TRANSACTION; select 1", false));
  EXPECT_FALSE(transaction_open_after("insert into t values (1); /* done */ commit", true));
  EXPECT_TRUE(transaction_open_after("select 'x; commit', case when a then b end", true));
}

RC_GTEST_PROP(SqlText, AQuotedNameIsOneTokenThatSpellsIt, (const std::string& name)) {
  const std::string quoted = concat({"\"", replace_all(name, "\"", "\"\""), "\""});
  const std::vector<SqlToken> tokens = tokenize_sql(quoted, kStandard);
  RC_ASSERT(tokens.size() == 1U);
  RC_ASSERT(tokens[0].name() == name);
}

RC_GTEST_PROP(SqlText, RemovingTheTerminatorTwiceChangesNothing, ()) {
  const auto sql = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("ae$'\"\\;-/*\n (,")));
  const std::string_view once = without_terminator(sql);
  RC_ASSERT(std::string_view(sql).starts_with(once));
  RC_ASSERT(std::string(without_terminator(once)) == std::string(once));
}

}  // namespace
}  // namespace flowstone
