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

/// A project's materialization may put another query in `sql` or `compiled_code`. The built-in one then uses that.
void follow_rewrite(Build& build) {
  if (build.node.type == ResourceType::kSeed) return;
  build.rewritten.clear();
  const std::string original(build.dialect.trim_query(build.node.compiled.code));
  for (const std::string_view name : {"sql", "compiled_code"}) {
    std::string given = jinja::to_string(build.context.lookup(Value::interned(name)));
    if (given != original) build.rewritten = std::move(given);
  }
}

/// What the macros `materialization_table_default` and the like do.
Value call_builtin(Build& build, std::string_view name) {
  const bool is_test = build.node.type == ResourceType::kTest;
  const bool is_model = build.node.type == ResourceType::kModel;
  if (is_model ? std::ranges::count(kGeneral, name) > 0 : name != resource_type_name(build.node.type))
    throw compilation_error("The built-in materialization '{}' cannot build {}.", name, build.node.describe());
  follow_rewrite(build);
  Response response{"OK"};
  Value table;
  Value relations = Value::list();
  build.session.outside_templates([&] {
    if (is_test) table = run_builtin_test(build);
    if (!is_test) response = build_builtin(build, name);
    if (!writes_relation(build.session.runtime(), build.node)) return;
    relations.as_list().push_back(relation_value(build.relation.as(build.session.type_of(build.relation))));
  });
  store_result(build.context, "main",
               response_value(response.message, response.code.empty() ? Value() : response.code,
                              response.rows_affected < 0 ? Value() : response.rows_affected, response.query_id),
               table);
  return Value::dict({{"relations", relations}});
}

/// A template may keep the function past the life of the build, so it works only in the build's own context.
void offer_builtins(Build& build) {
  constexpr std::string_view kName = "_builtin_materialization";
  const auto call = [&build, owner = build.context.handle()](jinja::Vm& vm, const jinja::Args& args) {
    if (*owner != &Context::of(vm)) throw compilation_error("A materialization was called for another node.");
    return call_builtin(build, jinja::to_string(args.bind("materialization", {"name"})[0]));
  };
  build.context.set(kName, jinja::make_function(kName, call));
}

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
  offer_builtins(build);
  if (build.node.type == ResourceType::kSeed) {
    offer_seed_table(build.context);
  } else {
    // It may write the whole statement itself, and so the model needs no query.
    const std::string_view query = build.dialect.trim_query(build.node.compiled.code);
    for (const std::string_view name : {"sql", "compiled_code"})
      build.context.set(name, query.empty() ? std::string_view(build.node.compiled.code) : query);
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
  const Value id = jinja::get_attribute(response, "query_id");
  return {jinja::to_string(response), code.is_nothing() ? "" : jinja::to_string(code),
          rows.is_int() ? rows.as_int() : -1, id.is_nothing() ? "" : jinja::to_string(id)};
}

}  // namespace flowstone
