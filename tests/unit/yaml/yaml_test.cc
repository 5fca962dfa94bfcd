#include "yaml/yaml.h"

#include <gtest/gtest.h>

#include "jinja/json.h"
#include "jinja/ops.h"

// Expected values are PyYAML's.
namespace flowstone {
namespace {

using jinja::Value;

Yaml load(std::string text) { return Yaml(make_source("a.yml", std::move(text))); }

Error failure(std::string text) {
  try {
    load(std::move(text));
  } catch (const Error& error) {
    return error;
  }
  return internal_error("It was accepted.");
}

TEST(Yaml, ResolvesScalarsAsYaml11) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[yes, No, ON, oFF, y, ~, Null, nULL]", "[True, False, True, 'oFF', 'y', None, None, 'nULL']"},
      {"[012, 09, 0x1F, 0b11, 1_000, -0, +5, 0o7]", "[10, '09', 31, 3, 1000, 0, 5, '0o7']"},
      {"[1:30, 0:30, 1:30.5, 1:60]", "[90, '0:30', 90.5, '1:60']"},
      {"[1., .5, -.5, 1e3, 1.0e3, 1.5e+3, -.inf, .NaN, 1.2.3]",
       "[1.0, 0.5, '-.5', '1e3', '1.0e3', 1500.0, -inf, nan, '1.2.3']"},
      {"12345678901234567890123", "12345678901234567890123"},
      {"[2020-01-02, 2020-1-2]", "[datetime.date(2020, 1, 2), '2020-1-2']"},
      {"2020-01-02 03:04:05.5", "datetime.datetime(2020, 1, 2, 3, 4, 5, 500000)"},
      {"['1', \"yes\", !!str 2, !!float 3]", "['1', 'yes', '2', 3.0]"},
      {"", "None"},
      {"\xEF\xBB\xBF"
       "a: |\r\n  x\r\n  y\r\n",
       "{'a': 'x\\ny\\n'}"},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(jinja::repr(load(text).value()), expected) << text;
}

TEST(Yaml, OwnKeysWinOverMergedOnesAndEarlierMergesOverLater) {
  const Yaml yaml = load("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {w: 0, <<: [*a, *b], x: 3}");
  EXPECT_EQ(jinja::repr(yaml.value()["c"]), "{'y': 1, 'z': 2, 'x': 3, 'w': 0}");
  EXPECT_EQ(yaml.root()["c"]["z"].place().line, 2);
  EXPECT_EQ(yaml.root()["c"]["x"].place().line, 3);
  EXPECT_TRUE(yaml.repeated_keys().empty());
}

TEST(Yaml, TheLaterOfTwoEqualKeysWinsAndIsReported) {
  const Yaml yaml = load("a: 1\nb: 2\na: 3\n");
  EXPECT_EQ(jinja::repr(yaml.value()), "{'a': 3, 'b': 2}");
  ASSERT_EQ(yaml.repeated_keys().size(), 1U);
  EXPECT_EQ(yaml.repeated_keys()[0].line, 3);
}

TEST(Yaml, NodesKnowTheirPlace) {
  const Yaml yaml = load("models:\n  - name: a\n  - {é: 1, name: b}\n");
  const YamlNode second = yaml.root()["models"].items()[1];
  const Place place = second["name"].place();
  EXPECT_EQ(place.line, 3);
  EXPECT_EQ(place.excerpt.substr(place.column - 1), "name: b}");
  EXPECT_EQ(second["missing"].place().line, 3);
  EXPECT_THROW(second["name"].items(), Error);
  EXPECT_THROW(second.require("missing"), Error);
}

TEST(Yaml, RefusesWhatPyYamlRefusesAtItsLine) {
  for (const char* text :
       {"a: 1\nb: c: d\n", "a: 1\nb: *none\n", "a: 1\nb: &b [*b]\n", "a: 1\n---\nb: 1\n", "a: 1\nb: 2021-02-30\n",
        "a: 1\nb: {{ x }}\n", "a: 1\nb: !thing x\n", "a: 1\nb: 'open\nc: 2\n", "a: 1\n<<: 5\n", "a: 1\nb: \xFF\n"}) {
    const Error error = failure(text);
    EXPECT_EQ(error.kind, ErrorKind::kParsing) << text;
    EXPECT_EQ(error.place.line, 2) << text;
  }
}

TEST(Yaml, RefusesAnAliasBombAndDeepNesting) {
  std::string bomb = "a0: &a0 [x, x]\n";
  std::string chain = "a0: &a0 []\n";
  for (int i = 1; i < 300; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    chain += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  EXPECT_TRUE(contains(failure(bomb).cause, "aliases expand"));
  EXPECT_TRUE(contains(failure(chain).cause, "nested"));
  EXPECT_TRUE(contains(failure(std::string(100'000, '[')).cause, "nested"));
}

TEST(Yaml, DumpsAsSafeDump) {
  const Value value = jinja::from_json(
      R"({"b": [1, {"c": null}], "a": {"e": [], "f": "yes", "g": "", "h": 1e20, "i": "é", "j": "a\nb"}})");
  EXPECT_EQ(to_yaml(value, false),
            "b:\n- 1\n- c: null\na:\n  e: []\n  f: 'yes'\n  g: ''\n  h: 1.0e+20\n  i: \"\\xE9\"\n  j: 'a\n\n    b'\n");
  EXPECT_TRUE(to_yaml(value, true).starts_with("a:\n"));
  EXPECT_TRUE(jinja::equal(load(to_yaml(value, true)).value(), value));
  EXPECT_EQ(to_yaml("x", false), "x\n...\n");
  EXPECT_EQ(to_yaml("1", false), "'1'\n");
  EXPECT_EQ(to_yaml(Value::list(), false), "[]\n");
}

TEST(Yaml, RefusesToDumpAListThatContainsItself) {
  const Value list = Value::list();
  list.as_list().push_back(list);
  EXPECT_THROW(to_yaml(list, false), Error);
  list.as_list().clear();
}

}  // namespace
}  // namespace flowstone
