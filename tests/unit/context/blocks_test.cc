#include "context/blocks.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace flowstone {
namespace {

Strings macro_names(std::string text) {
  std::deque<Macro> macros;
  add_macros(macros, make_source("m.sql", std::move(text)), "shop", "m.sql");
  Strings names;
  for (const Macro& macro : macros) names.push_back(macro.name);
  return names;
}

TEST(Blocks, NamesGetDbtsPrefixes) {
  EXPECT_EQ(
      macro_names("{% macro a(x) %}{% endmacro %}{%- test b(model) -%}{%- endtest -%}"
                  "{% materialization c, default %}{% endmaterialization %}"
                  "{% materialization d, supported_languages=['sql'], adapter=\"duckdb\" %}{% endmaterialization %}"),
      (Strings{"a", "test_b", "materialization_c_default", "materialization_d_duckdb"}));
}

TEST(Blocks, CommentsStringsAndRawTextHideTags) {
  EXPECT_EQ(
      macro_names("{# {% macro no() %} #} it's {% nonsense %} {% macro a() %}{{ '{% endmacro %}' }}"
                  "{% set x = \"%}\\\" {% macro no() %}\" %}{% raw %}{% macro no() %}{{{% endraw %}{% endmacro %}"),
      Strings{"a"});
}

TEST(Blocks, TheBodyObeysWhitespaceControl) {
  const Source source{"d.md",
                      "{% docs a-b %} x {% enddocs %}{% docs c -%}\n y \n{%- enddocs %}{% docs e -%} {%- enddocs %}"};
  constexpr std::array<std::string_view, 1> kTags{"docs"};
  Strings found;
  for (const Block& block : find_blocks(source, kTags)) {
    found.push_back(std::string(block.name) + "=" +
                    source.text.substr(block.body_begin, block.body_end - block.body_begin));
  }
  EXPECT_EQ(found, (Strings{"a= x ", "c=y", "e="}));
}

TEST(Blocks, WhatIsLeftOpenIsRefusedWhereItOpens) {
  for (const char* text :
       {"\n{% macro a() %}\n", "\n{% macro a() %}\n{% macro b() %}{% endmacro %}", "\n{# x\n", "\n{{ 'x }}\n",
        "\n{% raw %}\n", "{% if x %}\n{% macro a() %}{% endmacro %}{% endif %}", "\n{% macro a('\\"}) {
    try {
      macro_names(text);
      ADD_FAILURE() << text;
    } catch (const Error& error) {
      EXPECT_EQ(error.place.line, 2) << text;
    }
  }
}

TEST(Blocks, EveryBuiltinMacroCompiles) {
  std::deque<Macro> macros;
  add_builtin_macros(macros, "duckdb");
  for (const Macro& macro : macros) EXPECT_TRUE(macro.callable().is_object()) << macro.name;
  EXPECT_NE(std::ranges::find(macros, "test_unique", &Macro::name), macros.end());
}

}  // namespace
}  // namespace flowstone
