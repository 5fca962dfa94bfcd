#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

TEST(ValueTest, CopiesShareAndDeepCopiesDoNot) {
  const Value original = Value::dict({{"items", Value::list({1})}});
  const Values aliases{original["items"]};
  const Value copy = deep_copy(original);
  aliases[0].as_list().emplace_back("a");
  EXPECT_EQ(repr(original), "{'items': [1, 'a']}");
  EXPECT_EQ(repr(copy), "{'items': [1]}");
}

TEST(ValueTest, InternedStringsHaveOneAddress) {
  EXPECT_TRUE(Value::interned("name").same_as(Value::interned(std::string("na") + "me")));
  EXPECT_FALSE(Value::interned("name").same_as(Value::interned("other")));
}

TEST(ValueTest, DictActsAsAnOrderedListOfPairs) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<std::uint8_t, int>>& steps) {
    Dict dict;
    std::vector<std::pair<int, int>> model;
    const auto key_of = [](int key) { return key % 2 == 0 ? Value(key) : Value(std::to_string(key)); };
    for (const auto& [key, number] : steps) {
      const auto found = std::ranges::find(model, key, &std::pair<int, int>::first);
      RC_ASSERT((dict.find_key(key_of(key)) != nullptr) == (found != model.end()));
      if (number % 5 == 0) {
        dict.erase_key(key_of(key));
        if (found != model.end()) model.erase(found);
      } else {
        dict.set_key(key_of(key), number);
        (found != model.end() ? *found : model.emplace_back(key, 0)).second = number;
      }
    }
    RC_ASSERT(dict.size() == model.size());
    auto entry = dict.begin();
    for (std::size_t i = 0; i < model.size(); ++i, ++entry) {
      RC_ASSERT(equal(entry->key, key_of(model[i].first)));
      RC_ASSERT(dict.find_key(key_of(model[i].first))->as_int() == model[i].second);
    }
  }));
}

TEST(ValueTest, LargeDictKeepsItsOrderThroughErasures) {
  Dict dict;
  std::vector<int> model;
  std::mt19937 random(1);
  for (int step = 0; step < 20'000; ++step) {
    const int key = static_cast<int>(random() % 300);
    const bool present = std::ranges::find(model, key) != model.end();
    ASSERT_EQ(dict.find_key(key) != nullptr, present);
    const bool growing = step / 2'500 % 2 == 0;
    if ((random() % 20 == 0) == growing) {
      dict.erase_key(key);
      std::erase(model, key);
    } else if (!present) {
      dict.set_key(key, step);
      model.push_back(key);
    }
    ASSERT_EQ(dict.size(), model.size());
    ASSERT_TRUE(std::ranges::equal(dict, model, {}, [](const Dict::Entry& entry) { return entry.key.as_int(); }));
  }
}

TEST(ValueTest, AnyBytesSplitIntoCharactersThatJoinAgain) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const Values characters = to_values(bytes);
    RC_ASSERT(length(bytes) == characters.size());
    std::string joined;
    for (std::size_t i = 0; i < characters.size(); ++i) joined += get_item(bytes, i).as_string();
    RC_ASSERT(joined == bytes);
    RC_ASSERT(get_slice(bytes, {}, {}, -1).as_string().size() == bytes.size());
    RC_ASSERT(repr(bytes).size() >= bytes.size() + 2);
  }));
}

TEST(ValueTest, DivisionOfLargeIntegersUndoesMultiplication) {
  EXPECT_TRUE(rc::check([](std::int64_t a, std::int64_t b, std::int64_t divisor) {
    RC_PRE(divisor != 0);
    const Value product = binary(BinaryOp::kMultiply, a, b);
    const Value whole = binary(BinaryOp::kMultiply, binary(BinaryOp::kFloorDivide, product, divisor), divisor);
    RC_ASSERT(equal(binary(BinaryOp::kAdd, whole, binary(BinaryOp::kModulo, product, divisor)), product));
    for (const int base : {2, 10, 36}) RC_ASSERT(equal(parse_integer(integer_digits(product, base), base), product));
  }));
}

TEST(ValueTest, IntegersThatFitAreSmall) {
  EXPECT_TRUE(parse_integer("-9223372036854775808", 10).is_int());
  EXPECT_TRUE(parse_integer("9223372036854775808", 10).is_object());
  EXPECT_EQ(repr(integer_from_double(-0x1p70)), "-1180591620717411303424");
  EXPECT_THROW(integer_from_double(std::nan("")), Error);
  for (const char* text : {"", "-", "+-1", "1_0", " 1", "12a"})
    EXPECT_TRUE(parse_integer(text, 10).is_absent()) << text;
}

}  // namespace
}  // namespace flowstone::jinja
