#include "project/config_rules.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "jinja/builtins.h"
#include "jinja/ops.h"

// Expected values are dbt's.
namespace flowstone {
namespace {

/// Lays the values, written as Python, one over another.
std::string merged(std::string_view key, std::initializer_list<std::string_view> values,
                   ResourceType type = ResourceType::kModel) {
  Value config = default_config(type)[key];
  for (const std::string_view value : values) config = merge_config(type, key, config, jinja::parse_literal(value));
  return jinja::repr(config);
}

TEST(ConfigRules, SomeAppendSomeUpdateAndTheRestReplace) {
  EXPECT_EQ(merged("tags", {"'a'", "['b', 1]"}), "['a', 'b', '1']");
  EXPECT_EQ(merged("meta", {"{'a': {'x': 1}, 'b': 1}", "{'a': {'y': 2}}"}), "{'a': {'y': 2}, 'b': 1}");
  EXPECT_EQ(merged("docs", {"{'show': False}", "{'node_color': 'red', 'a': 1}"}),
            "{'show': False, 'node_color': 'red'}");
  EXPECT_EQ(merged("persist_docs", {"{'relation': True}", "{'columns': True}"}), "{'columns': True}");
  EXPECT_EQ(merged("unknown", {"[1]", "[2]"}), "[2]");
}

TEST(ConfigRules, APlusAddsGrantees) {
  EXPECT_EQ(merged("grants", {"{'select': 'a', 'insert': ['a']}", "{'+select': ['b'], 'insert': 'c'}"}),
            "{'select': ['a', 'b'], 'insert': ['c']}");
}

TEST(ConfigRules, HooksComeInThreeSpellings) {
  EXPECT_EQ(
      merged("post-hook", {"'{% a %}'", R"([{'sql': 'b', 'x': 1}, '{"sql": "c", "transaction": false}'])"}),
      "[{'sql': '{% a %}', 'transaction': True, 'index': None}, {'sql': 'b', 'transaction': True, 'index': None}, "
      "{'sql': 'c', 'transaction': False, 'index': None}]");
}

TEST(ConfigRules, NumbersAndTextConvertButNothingBecomesAFlag) {
  EXPECT_EQ(merged("schema", {"1"}), "'1'");
  EXPECT_EQ(merged("limit", {"'5'"}, ResourceType::kTest), "5");
  EXPECT_THROW(merged("limit", {"'x'"}, ResourceType::kTest), Error);
  EXPECT_THROW(merged("severity", {"'fatal'"}, ResourceType::kTest), Error);
  EXPECT_THROW(merged("enabled", {"'false'"}), Error);
  EXPECT_THROW(merged("enabled", {"None"}), Error);
  EXPECT_THROW(merged("contract", {"{'enforced': 'true'}"}), Error);
  EXPECT_THROW(merged("meta", {"'a'"}), Error);
  EXPECT_THROW(merged("post-hook", {"[['a']]"}), Error);
}

}  // namespace
}  // namespace flowstone
