#include <gtest/gtest.h>

#include <string>

#include "base/error.h"
#include "sql/json.h"
#include "sql/printer.h"
#include "sql/simplify.h"

namespace flowstone::sql {
namespace {

TEST(SqlJson, KeepsTheDigitsAndThePlaceOfAValue) {
  const std::string text = R"({"a": [18446744073709551615, "x\n\"\u0000\u00e9\u2028\/"], "b": {}})";
  const Json root = Json::read(text);
  EXPECT_EQ(root["a"].texts(), (Strings{"18446744073709551615", std::string("x\n\"\0\u00e9\u2028/", 10)}));
  EXPECT_EQ(root["b"].offset, text.find("{}"));
  EXPECT_FALSE(root["b"].is_set());
  EXPECT_FALSE(root["c"]["d"].is_set());
}

TEST(SqlJson, RefusesATextThatIsCutShort) {
  const std::string text = R"({"a": [1, "x\""], "b": {"c": true}})";
  for (std::size_t size = 0; size < text.size(); ++size) EXPECT_THROW(Json::read(text.substr(0, size)), Error) << size;
}

TEST(SqlJson, NamesTheMembersThatTheTreeDoesNotModel) {
  const Json node = Json::read(R"({"name": "t", "final": true, "sample": false, "mode": "plain", "kind": "odd"})");
  EXPECT_EQ(node.source({"name names", "mode=plain kind=plain"}).extras, (Strings{"final", "kind"}));
}

TEST(SqlPrinter, MakesEditsInAnyOrder) {
  const Tree tree{.serialized = "[one,two]"};
  const Tree other{.serialized = "[three]"};
  const auto at = [](std::size_t offset, std::size_t size) { return Input{.source = {offset, size}}; };
  EXPECT_EQ(serialize(tree, {{at(5, 3), other, at(1, 5)}, {at(1, 3), tree, at(5, 3)}}), "[two,three]");
  EXPECT_THROW(Edit(at(0, 0), other, at(1, 5)), Error);
}

std::size_t count_nodes(const Expression& value) {
  std::size_t count = 1;
  for (const Expression& argument : value.arguments) count += count_nodes(argument);
  return count;
}

TEST(SqlSimplify, NestedRangesDoNotDoubleTheTree) {
  Expression value = column({"x"});
  for (int i = 0; i < 100; ++i) value = call("between", list_of(std::move(value), column({"a"}), column({"b"})));
  EXPECT_LT(count_nodes(simplify({.columns = list_of(std::move(value))}).columns[0]), 400U);
}

}  // namespace
}  // namespace flowstone::sql
