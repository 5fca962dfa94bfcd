#include <algorithm>
#include <array>

#include "base/error.h"
#include "context/results.h"
#include "jinja/ops.h"
#include "materialize/build.h"
#include "materialize/seed/seed.h"

namespace flowstone {
namespace {

// dbt prefers a materialization written for the engine to a `default` one, even to the project's own. These are the
// built-in ones that count as written for the engine.
constexpr std::array<std::string_view, 3> kEngineSpecific = {"table", "view", "incremental"};
constexpr std::array<std::string_view, 3> kGeneral = {"seed", "test", "snapshot"};

}  // namespace

const Macro* find_custom(const Runtime& runtime, const Node& node) {
  const std::string_view name = node.materialized();
  const bool specific = std::ranges::find(kEngineSpecific, name) != kEngineSpecific.end();
  const bool builtin = specific || std::ranges::find(kGeneral, name) != kGeneral.end();
  const Value& flag =
      runtime.manifest.root().settings["flags"]["require_explicit_package_overrides_for_builtin_materializations"];
  const bool root_only = builtin && (flag.is_nothing() || flag.truthy());
  const Macro* found = runtime.macros.materialization(name, true, root_only);
  return found != nullptr || specific ? found : runtime.macros.materialization(name, false, root_only);
}

Value run_custom(Build& build, const Macro& macro) {
  if (build.node.type == ResourceType::kSeed) {
    build.context.set("load_agate_table",
                      jinja::make_function("load_agate_table", [](jinja::Vm& vm, const jinja::Args&) {
                        const Context& context = Context::of(vm);
                        if (context.node() == nullptr || context.node()->type != ResourceType::kSeed)
                          throw compilation_error("load_agate_table() is only for seeds.");
                        return seed_table(*context.session(), *context.node(), -1);
                      }));
  } else {
    build.context.set("sql", build.query());
    build.context.set("compiled_code", build.query());
  }
  const Session::TemplateScope scope(&build.session);
  const Value returned = build.context.call(macro.callable(), {});
  build.session.commit();
  const auto fail = [&](std::string_view what, std::string advice) {
    return compilation_error("The materialization '{}' {}.", build.node.materialized(), what)
        .at(macro.source->place_at(macro.begin))
        .hint(std::move(advice));
  };
  if (build.node.type != ResourceType::kTest) {
    if (!returned["relations"].is_list())
      throw fail("did not return its relations", "End it with {{ return({'relations': [this]}) }}.");
    for (const Value& value : returned["relations"].as_list()) {
      const Relation& relation = expect_relation(value, "return");
      build.session.note(relation, relation.type.empty() ? "table" : relation.type);
    }
  }
  const Value* main = build.context.results().find("main");
  if (main == nullptr)
    throw fail("ran no statement named 'main'", "Build the relation inside {% call statement('main') %}.");
  return *main;
}

Response to_response(const Value& response) {
  const Value code = jinja::get_attribute(response, "code");
  const Value rows = jinja::get_attribute(response, "rows_affected");
  return {jinja::to_string(response), code.is_nothing() ? "" : jinja::to_string(code),
          rows.is_int() ? rows.as_int() : -1};
}

}  // namespace flowstone
