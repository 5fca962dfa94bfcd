#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/error.h"
#include "base/text.h"
#include "jinja/builtins.h"
#include "jinja/json.h"
#include "jinja/limits.h"
#include "jinja/modules.h"
#include "jinja/ops.h"
#include "jinja/vm.h"

namespace flowstone::jinja {
namespace {

/// Renders with one global, `x`.
std::string render(const std::string& text, const Value& x) {
  struct OneName final : Globals {
    Value lookup(const Value& name) override { return name.as_string() == "x" ? value : Value::absent(); }
    Value value;
  } globals;
  globals.value = x;
  return Vm(globals).render(compile(make_source("test", text)));
}

TEST(Json, EscapesEachByteAtEachPlaceOfAString) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\"", "\\\""},      {"\\", "\\\\"},   {"\n", "\\n"},       {"\x1f", "\\u001f"},
      {"\x7f", "\\u007f"}, {"é", "\\u00e9"}, {"\xff", "\\ufffd"}, {" !#[]~", " !#[]~"}};
  for (const auto& [written, escaped] : cases) {
    for (std::size_t before = 0; before < 20; ++before) {
      for (std::size_t after = 0; after < 20; ++after) {
        const auto padded = [&](const std::string& text) {
          return std::string(before, 'a') + text + std::string(after, 'b');
        };
        ASSERT_EQ(to_json(padded(written)), "\"" + padded(escaped) + "\"");
        ASSERT_EQ(to_json(padded(written) + written), "\"" + padded(escaped) + escaped + "\"");
      }
    }
  }
}

TEST(Json, WritesEachStyle) {
  const Value value = Value::dict({{"b", Value::list({1, 2.5, "é\n"})}, {"a", Value::dict()}});
  EXPECT_EQ(to_json(value), R"({"b": [1, 2.5, "\u00e9\n"], "a": {}})");
  EXPECT_EQ(to_json(value, {.sort_keys = true, .ascii_only = false, .compact = true}), R"({"a":{},"b":[1,2.5,"é\n"]})");
  EXPECT_EQ(to_json(value["b"], {.indent = 1}), "[\n 1,\n 2.5,\n \"\\u00e9\\n\"\n]");
}

TEST(Json, LenientStyleWritesAnything) {
  const Value value = Value::list({make_date(0), make_datetime(0), std::nan(""), Value::undefined("why")});
  EXPECT_EQ(to_json(value, {.lenient = true}), R"(["1970-01-01", "1970-01-01T00:00:00", null, ""])");
  EXPECT_THROW(to_json(value), Error);
}

TEST(Json, InvalidUtf8BecomesTheReplacementCharacter) {
  EXPECT_EQ(to_json("a\xff\xc3"), R"("a\ufffd\ufffd")");
  EXPECT_EQ(to_json("a\xff", {.ascii_only = false}), "\"a\uFFFD\"");
}

TEST(Json, ReadsAsPythonDoes) {
  EXPECT_EQ(repr(from_json(R"( {"a": 0, "b": [1.0, -0, 1e2, 123456789012345678901234567890], "a": null} )")),
            "{'a': None, 'b': [1.0, 0, 100.0, 123456789012345678901234567890]}");
  EXPECT_EQ(repr(from_json(R"([NaN, Infinity, -Infinity, true, "\ud83d\ude00\u0000"])")),
            "[nan, inf, -inf, True, '😀\\x00']");
}

TEST(Json, RefusesWhatPythonRefuses) {
  for (const char* text :
       {"", "[1,]", "{'a': 1}", "01", "1 2", "Inf", "-NaN", "NaN.5", "N", "\"\n\"", "[", "1.", "nul"}) {
    EXPECT_THROW(from_json(text), Error) << text;
  }
  EXPECT_THROW(from_json(std::string_view("1\0 2", 4)), Error);
}

TEST(Json, ErrorsGiveTheOffset) {
  try {
    from_json("[1, x]");
    FAIL();
  } catch (const Error& error) {
    EXPECT_TRUE(flowstone::contains(error.cause, "offset 4")) << error.cause;
  }
}

TEST(Json, DepthIsLimited) {
  const std::string deepest = std::string(kMaxDataDepth, '[') + std::string(kMaxDataDepth, ']');
  EXPECT_EQ(to_json(from_json(deepest)), deepest);
  EXPECT_THROW(from_json('[' + deepest + ']'), Error);
  EXPECT_THROW(to_json(Value::list({from_json(deepest)})), Error);
}

TEST(Filters, WorkOnDecimals) {
  EXPECT_EQ(render("{{ x | round(2), x | int, x | float, x | abs, [x, 1] | sum, x is number, x | round(1, 'floor') }}",
                   make_decimal("-2.665")),
            "(Decimal('-2.66'), -2, -2.665, Decimal('2.665'), Decimal('-1.665'), True, -2.7)");
  EXPECT_EQ(render("{{ '%.1f %d' % (x, x) }} {{ '{:,.2f}'.format(x) }}", make_decimal("1234.5")),
            "1234.5 1234 1,234.50");
}

TEST(Filters, AcceptAnyBytes) {
  const std::string text =
      "{{ [x.title(), x.rsplit(), x.strip(x[1:]), x.rfind(x[-1:], 1), x | wordwrap(2), x | urlize, x | pprint, "
      "x | striptags, x | truncate(3, leeway=0), x | int, x.center(9)] | tojson }}";
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string bytes;
    while (bytes.size() < 8) bytes += "a -&\x80\xc3\xa9\xe2\xf0\xff"[random() % 10];
    EXPECT_EQ(from_json(render(text, bytes)).as_list().size(), 11);
  }
}

TEST(Sets, KeepInsertionOrder) { EXPECT_EQ(repr(make_set(Value::list({"b", 2, "a", 2.0}))), "{'b', 2, 'a'}"); }

}  // namespace
}  // namespace flowstone::jinja
