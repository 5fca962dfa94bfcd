#include "base/text.h"
#include "jinja/vm_fixture.h"

namespace flowstone::jinja {
namespace {

using VmTest = VmFixture;

TEST_F(VmTest, ReturnGivesAValueAndDropsTheOutput) {
  define("m", "{% macro m(x) %}text{% for i in x %}{{ return([i]) }}{% endfor %}end{% endmacro %}");
  EXPECT_EQ(render("{{ m([1, 2]) + [3] }} {{ m([]) }}"), "[1, 3] textend");
}

TEST_F(VmTest, ReturnLeavesItsMacroFromInsideAnyBlock) {
  define("wrap", "{% macro wrap() %}<{{ caller() }}>{% endmacro %}");
  for (const std::string body : {
           "{% set x %}a{{ return(7) }}{% endset %}",
           "{% filter upper %}a{% do return(data=7) %}{% endfilter %}",
           "{% call wrap() %}{% call wrap() %}{{ return(7) }}{% endcall %}{% endcall %}",
           "{% for x in [1] if x recursive %}{{ return(7) }}{% endfor %}",
           "{% for x in [1] if return(7) %}{% endfor %}",
       }) {
    define("m", "{% macro m() %}before" + body + "after{% endmacro %}");
    EXPECT_EQ(render("({{ m() + 1 }})"), "(8)") << body;
  }
}

TEST_F(VmTest, ReturnNeedsARunningMacroAndOneValue) {
  expect_failure("{{ return(1) }}", "only be used inside a macro");
  expect_failure("{% macro m() %}{{ return() }}{% endmacro %}{{ m() }}", "takes one value");
  define("keep", "{% macro keep(kept) %}{% do kept.append(caller) %}{% endmacro %}");
  define("m", "{% macro m(kept) %}{% call keep(kept) %}{{ return(1) }}{% endcall %}{% endmacro %}");
  expect_failure("{% set kept = [] %}{{ m(kept) }}{{ kept[0]() }}", "already ended");
}

TEST_F(VmTest, DefinitionsMayHaveAnyTagAndAnnotations) {
  define("t", "\n{%- test other(a: str, b: Dict[str, List[int]] = 2) -%} {{ a }}{{ b }} {%- endtest %}");
  define("s", "{% materialization table, adapter='duckdb', supported_languages=['sql'] %}x{% endmaterialization %}");
  EXPECT_EQ(render("{{ t(1) }} {{ t.name }} {{ s() }}"), "12 t x");
}

TEST_F(VmTest, CompilesAPartOfASource) {
  EXPECT_EQ(Vm(*this).render(compile(make_source("a.sql", "{{ {{ 1 }}\n{{"), 3, 11)), "1");
}

TEST_F(VmTest, FindsMarkup) {
  for (const char* text : {"{{", "a {%", "{ {#"}) EXPECT_TRUE(has_markup(text)) << text;
  for (const char* text : {"", "{", "{ { %}"}) EXPECT_FALSE(has_markup(text)) << text;
}

TEST_F(VmTest, AClosureWorksUntilItsRenderEnds) {
  names.as_dict().set("kept", Value::list());
  EXPECT_EQ(render("{% set x = 1 %}{% macro m() %}{{ x }}{% endmacro %}{% do kept.append(m) %}{{ kept[0]() }}"), "1");
  render("{% for x in [1, 2] if x %}{% do kept.append(loop) %}{% break %}{% endfor %}");
  expect_failure("{{ kept[0]() }}", "has ended");
  expect_failure("{{ kept[1].last }}", "has ended");
}

TEST_F(VmTest, NothingOutlivesARenderEvenThroughClosures) {
  const auto token = std::make_shared<int>();
  names.as_dict().set("make", make_function("make", [&token](Vm&, const Args&) {
                        return make_function("holder", [token](Vm&, const Args&) { return Value(); });
                      }));
  for (const std::string body : {
           "{% macro a(n) %}{{ b(n) }}{% endmacro %}{% macro b(n) %}{{ a(n - 1) if n else held() }}{% endmacro %}{{ "
           "a(2) }}",
           "{% for x in [held] if x recursive %}{{ return(loop.last) }}{% endfor %}",
           "{% macro w() %}{{ caller() }}{% endmacro %}{% call w() %}{{ [held, nope.x] }}{% endcall %}",
       }) {
    failure("{% macro m(held) %}" + body + "{% endmacro %}{{ m(make()) }}");
    EXPECT_EQ(token.use_count(), 1) << body;
  }
}

TEST_F(VmTest, HostFunctionsSeeWhereTheyAreAndMayEnterAgain) {
  define("inner", "{% macro inner() %}\n{{ where() }}{% endmacro %}");
  define("outer", "{% macro outer() %}a{{ again('b{{ inner() }}') }}c{% endmacro %}");
  names.as_dict().set("where", make_function("where", [](Vm& vm, const Args&) -> Value {
                        const Place place = vm.current_place();
                        return fmt::format("{}:{} {}", place.path, place.line, join(vm.macro_stack(), ">"));
                      }));
  names.as_dict().set("again", make_function("again", [](Vm& vm, const Args& args) -> Value {
                        return vm.render(compile(make_source("text", to_string(args.positional[0]))));
                      }));
  EXPECT_EQ(render("{{ outer() }}"), "ab\ninner.sql:2 outer>innerc");
}

TEST_F(VmTest, AHostMayCatchAnErrorAndGoOn) {
  define("bad", "{% macro bad() %}lost{{ [1, nope.x] }}{% endmacro %}");
  names.as_dict().set("attempt", make_function("attempt", [](Vm& vm, const Args& args) -> Value {
                        try {
                          return vm.call(args.positional[0], Args{});
                        } catch (const Error& error) {
                          return error.cause;
                        }
                      }));
  EXPECT_EQ(render("a {{ attempt(bad) }} b"), "a 'nope' is undefined b");
}

TEST_F(VmTest, AnErrorHasItsPlaceAndEachCall) {
  define("inner", "{% macro inner() %}\n  {{ 1 + none }}\n{% endmacro %}");
  define("outer", "{% macro outer() %}\n\n{{ via(inner) }}{% endmacro %}");
  names.as_dict().set(
      "via", make_function("via", [](Vm& vm, const Args& args) { return vm.call(args.positional[0], Args{}); }));
  const Error error = failure("select {{ outer() }}");
  const auto where = [](const Place& place) { return fmt::format("{}:{}:{}", place.path, place.line, place.column); };
  EXPECT_EQ(where(error.place), "inner.sql:2:8");
  EXPECT_EQ(error.place.excerpt, "  {{ 1 + none }}");
  ASSERT_EQ(error.calls.size(), 2);
  EXPECT_EQ(error.calls[0].callee + " " + where(error.calls[0].place), "inner outer.sql:3:4");
  EXPECT_EQ(error.calls[1].callee + " " + where(error.calls[1].place), "outer model.sql:1:11");
}

TEST_F(VmTest, ErrorsSayWhatToDo) {
  define("m", "{% macro m(column) %}{{ column.x }}{% endmacro %}");
  expect_failure("{{ nope() }}", "'nope' is undefined");
  expect_failure("{{ nope() }}", "package not installed");
  expect_failure("{{ dbt_utils.star() }}", "package not installed");
  expect_failure("{{ m(colum=1) }}", "Did you mean 'column'?");
  expect_failure("{{ m() }}", "parameter 'column' was not provided");
  expect_failure("{{ f(1 2) }}", "Expected ',' or ')', but found '2'");
  expect_failure("{{ f({{ x }}) }}", "leave out the braces");
  expect_failure("\n{% if x %}\n{% endfor %}", "'if' block that opens on line 2 needs {% endif %}");
  expect_failure("\n{% for x in y %}\n\n", "model.sql:2:4");
  expect_failure("{% sett x = 1 %}", "Did you mean 'set'?");
  expect_failure("{{ x | nope }}", "No filter named 'nope'");
  expect_failure("{% include 'a.sql' %}", "cannot load another file");
}

}  // namespace
}  // namespace flowstone::jinja
