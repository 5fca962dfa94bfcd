#include "jinja/limits.h"

#include "jinja/vm_fixture.h"

namespace flowstone::jinja {
namespace {

using LimitsTest = VmFixture;

std::string times(std::string_view text, std::size_t count) {
  return to_string(binary(BinaryOp::kMultiply, text, count));
}

TEST_F(LimitsTest, DeepSourceIsRefused) {
  for (const char* opening : {"(", "[", "-", "not ", "f(", "1 + ", "a.", "1 if x else ", "{1: "}) {
    expect_failure("{{ " + times(opening, 10'000) + "x }}", "nested deeper");
  }
  for (const char* opening : {"{% if x %}", "{% for x in y %}", "{% macro m() %}"}) {
    expect_failure(times(opening, 10'000), "nested deeper");
  }
  expect_failure("{% set " + times("(", 10'000), "nested deeper");
  EXPECT_EQ(render("{{ " + times("(", 300) + "1" + times(")", 300) + " }}"), "1");
}

TEST_F(LimitsTest, LongFlatSourceIsFine) {
  EXPECT_EQ(render("{{ [" + times("1, ", 5000) + "]|length }}"), "5000");
  EXPECT_EQ(render("{{ (" + times("1 ~ ", 5000) + "1)|length }}"), "5001");
  EXPECT_EQ(render("{% if 0 %}" + times("{% elif 0 %}", 5000) + "{% else %}a{% endif %}"), "a");
  EXPECT_EQ(render("{% macro m() %}{{ varargs|length }}{% endmacro %}{{ m(" + times("1, ", 70'000) + ") }}"), "70000");
}

TEST_F(LimitsTest, EndlessRecursionIsRefused) {
  define("down", "{% macro down(n) %}{{ down(n - 1) if n else 'end' }}{% endmacro %}");
  EXPECT_EQ(render("{{ down(400) }}"), "end");
  expect_failure("{{ down(-1) }}", "deeper than the limit");
  expect_failure("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "deeper than the limit");
  expect_failure(
      "{% set ns = namespace() %}{% for x in range(9999) if x == 0 or ns.l.last %}{% set ns.l = loop %}{% endfor %}",
      "deeper than the limit");
}

TEST_F(LimitsTest, EndlessLoopsAreRefused) {
  options.max_steps = 10'000;
  expect_failure("{% set xs = [1] %}{% for x in xs %}{% do xs.append(x) %}{% endfor %}", "ran longer");
  expect_failure("{% for a in range(999) %}{% for b in range(999) if false %}{% endfor %}{% endfor %}", "ran longer");
  expect_failure("{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(99) }}", "ran longer");
}

TEST_F(LimitsTest, WorkOnLargeValuesCountsAsSteps) {
  options.max_steps = 100'000;
  names = Value::dict({{"text", std::string(1'000'000, 'x')}, {"items", Value::list(Values(100'000))}});
  for (const char* work : {"text ~ i", "'y' in text", "text.find('y')", "i in items", "items | select | first",
                           "items.insert(0, i)", "items | list"}) {
    expect_failure(fmt::format("{{% for i in range(99) %}}{{% do {} %}}{{% endfor %}}", work), "ran longer");
  }
  EXPECT_EQ(render("{% for i in range(99) %}{% do [text | length, text[i], items[i]] %}{% endfor %}"), "");
}

TEST_F(LimitsTest, MemoryThatARenderHoldsIsBounded) {
  options.max_bytes = 1'000'000;
  names = Value::dict({{"text", std::string(100'000, 'x')}, {"items", Value::list(Values(10'000))}});
  for (const char* made : {"text ~ i", "items + []", "text.encode()", "dict.fromkeys(range(999))", "items | slice(2)",
                           "2 ** 60000", "cycler(*items)"}) {
    const std::string loop = fmt::format("{{% for i in range(200) %}}{{% do kept.append({}) %}}", made);
    expect_failure("{% set kept = [] %}" + loop + "{% endfor %}", "more memory than the limit");
    EXPECT_EQ(render("{% set kept = [] %}" + loop + "{% do kept.clear() %}{% endfor %}"), "") << made;
  }
  expect_failure("{{ ([text] * 99) | map('upper') | list | length }}", "more memory than the limit");
}

TEST_F(LimitsTest, HugeResultsAreRefused) {
  expect_failure("{{ 'ab' * 2 ** 62 }}", "longer than the limit");
  expect_failure("{{ [1] * 10 ** 9 }}", "more than the limit");
  expect_failure("{{ 9 ** (9 ** 9) }}", "larger than the limit");
  expect_failure("{{ 2 ** (10 ** 30) }}", "larger than the limit");
  expect_failure("{{ " + times("9", 100'000) + " }}", "larger than the limit");
  EXPECT_EQ(render("{{ (-1) ** (10 ** 30 + 1) }} {{ 0 ** (10 ** 30) }} {{ [] * 10 ** 18 }}"), "-1 0 []");
  names.as_dict().set("big", std::string(kMaxStringBytes / 16, 'x'));
  expect_failure("{% for i in range(99) %}{{ big }}{% endfor %}", "longer than the limit");
}

TEST_F(LimitsTest, DeepDataIsRefusedAndFreed) {
  const auto nested = [] {
    Value value;
    for (int i = 0; i < 100'000; ++i) value = Value::tuple({value});
    return value;
  };
  names = Value::dict({{"a", nested()}, {"b", nested()}});
  for (const char* text : {"{{ a }}", "{{ a == b }}", "{{ a < b }}", "{{ {a: 1} }}"})
    expect_failure(text, "nested deeper");
  EXPECT_THROW(deep_copy(names), Error);
}

}  // namespace
}  // namespace flowstone::jinja
