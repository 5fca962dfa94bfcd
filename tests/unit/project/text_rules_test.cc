#include <gtest/gtest.h>

#include "jinja/ops.h"
#include "project/call_text.h"
#include "project/files.h"

namespace flowstone {
namespace {

TEST(IgnoreRules, FollowGitignore) {
  const IgnoreRules rules("# note\n*.py\n!keep.py\n/models/old\ndrafts/\nmodels/**/tmp_*.sql\n");
  for (const char* path :
       {"models/a.py", "models/old/a/b.sql", "models/x/drafts/a.sql", "models/tmp_a.sql", "./models/a/b/tmp_a.sql"}) {
    EXPECT_TRUE(rules.ignores(path)) << path;
  }
  for (const char* path :
       {"models/keep.py", "seeds/models/old/a.csv", "models/drafts", "models/older.sql", "tmp_a.sql"}) {
    EXPECT_FALSE(rules.ignores(path)) << path;
  }
}

TEST(Versions, CompareByNumber) {
  for (const char* met : {">=1.9.0", " <2.0.0", "1.12.6", "=1.12.6", "<=1.12.6", ">1.12.6-rc1", ">=1.0.0b1"}) {
    EXPECT_TRUE(version_meets("1.12.6", met)) << met;
  }
  for (const char* unmet : {">1.12.6", "<1.9.0", "1.12.0", ">=2.0.0"})
    EXPECT_FALSE(version_meets("1.12.6", unmet)) << unmet;
  EXPECT_THROW(version_meets("1.12.6", ">=1.8"), Error);
  EXPECT_THROW(version_meets("1.12.6", ""), Error);
}

TEST(CallText, SplitsAtTheOuterCommas) {
  const CallText call = read_call("dbt.f('a,)', k = g(1, [2, 3]), x == 1,) rest").value_or(CallText{});
  EXPECT_EQ(call.name, "dbt.f");
  ASSERT_EQ(call.arguments.size(), 3U);
  EXPECT_EQ(call.arguments[1].keyword, "k");
  EXPECT_EQ(call.arguments[1].expression, "g(1, [2, 3])");
  EXPECT_EQ(call.arguments[2].keyword, "");
  EXPECT_FALSE(literal_args(call).has_value());
  EXPECT_FALSE(read_call("f('a)").has_value());
}

// Expected values are those of dbt's unrendered_config.
TEST(CallText, RespellsTheFirstConfigCall) {
  EXPECT_EQ(jinja::repr(unrendered_call(
                R"({# config(no=1) #}{{ config(a="x", b=var("v",1), c={"k":[1,true,]}) }}{{ config(d=1) }})")),
            R"py({'a': 'x', 'b': "var('v', 1)", 'c': "{'k': [1, True]}"})py");
  EXPECT_TRUE(is_static_model("{{ config(a=True, b=['x']) }} {# {% #} {{ ref('a', v=1) }}"));
  for (const char* code :
       {"{{ config(a=true) }}", "{{ config(a=1) }}", "{{ config(post_hook='a') }}", "{{ this }}", "{% if a %}"}) {
    EXPECT_FALSE(is_static_model(code)) << code;
  }
}

}  // namespace
}  // namespace flowstone
