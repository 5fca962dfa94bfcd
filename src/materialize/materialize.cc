#include "materialize/materialize.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "compile/compile.h"
#include "compile/errors.h"
#include "context/event_time.h"
#include "context/results.h"
#include "engine/inspector.h"
#include "jinja/ops.h"
#include "materialize/build.h"
#include "materialize/deferred.h"
#include "materialize/maintained.h"
#include "materialize/python_model.h"
#include "materialize/seed/seed.h"
#include "materialize/snapshot/snapshot.h"
#include "materialize/upkeep.h"
#include "materialize/version_pointer.h"

namespace flowstone {
namespace {

struct Builtin {
  std::string_view name;
  Response (*build)(Build&);
};

constexpr std::array<Builtin, 3> kModelBuiltins = {
    {{"view", build_view}, {"table", build_table}, {"incremental", build_incremental}}};

Error unsupported(std::string_view what, const Node& node) {
  return runtime_error("{} not supported.", what)
      .hint(fmt::format("Leave it out with --exclude {}, or build it with dbt.", node.name));
}

Response build_node(Build& build) {
  refuse_unsupported(build.node);
  if (is_python(build.node)) check_python(build.session.runtime(), build.node);
  if (const Macro* custom = find_custom(build.session.runtime(), build.node)) {
    if (build.node.is_microbatch())
      throw unsupported("The strategy 'microbatch' with a project's own `incremental` materialization is", build.node);
    return to_response(run_custom(build, *custom)["response"]);
  }
  return build_maintained(build, [&] { return build_builtin(build, build.node.materialized()); });
}

}  // namespace

void refuse_unsupported(const Node& node) {
  if (node.type == ResourceType::kFunction) throw unsupported("User-defined functions are", node);
}

Strings builtin_materializations(const Engine& engine) {
  Strings names = {"view", "table", "incremental", "ephemeral"};
  for (const Materialization& own : engine.materializations()) {
    if (std::ranges::count(names, own.name) == 0) names.emplace_back(own.name);
  }
  return names;
}

Response build_builtin(Build& build, std::string_view name) {
  const Node& node = build.node;
  if (node.type == ResourceType::kSeed) return build_seed(build);
  if (name == "snapshot" && node.type == ResourceType::kSnapshot) return build_snapshot(build);

  for (const Materialization& own : build.session.runtime().engine.materializations()) {
    if (own.name == name) return own.build(build);
  }
  const auto* builtin = std::ranges::find(kModelBuiltins, name, &Builtin::name);
  if (builtin != kModelBuiltins.end()) return builtin->build(build);
  if (name == "materialized_view") {
    throw runtime_error("The materialization 'materialized_view' is not supported on {}.", build.target().type)
        .hint("Make the model a view, a table or incremental.");
  }
  throw compilation_error("No materialization '{}' was found for adapter {}.", name,
                          build.session.runtime().target.type)
      .hint(suggest(name, builtin_materializations(build.session.runtime().engine)));
}

void open_and_compile(Session& session, Node& node) {
  on_node(session, node, [&] {
    if (!awaits_render(session, node)) return;
    open_write(session, node);
    if (node.is_microbatch()) return;
    render_node(session, node);
    session.commit();
  });
}

void create_schemas(Session& session, std::span<const Node* const> nodes) {
  const Runtime& runtime = session.runtime();
  std::map<std::string, std::set<std::string>> existing;
  session.start_node(nullptr);
  for (const Node* node : nodes) {
    if (!writes_relation(runtime, *node)) continue;
    const auto [schemas, first] = existing.try_emplace(lower(node->database));
    for (const std::string& name : first ? session.inspector().list_schemas(session, node->database) : Strings{})
      schemas->second.insert(lower(name));
    if (!schemas->second.insert(lower(node->schema)).second) continue;
    on_node(session, *node, [&] {
      Context(session, nullptr, runtime.manifest.root().name)
          .call_macro("create_schema", {relation_value(runtime.relation_of(*node).sibling(""))});
      session.commit();
    });
  }
}

Response materialize(Session& session, Node& node, const Audit& audit) {
  Response response;
  with_upkeep(session, node, /*is_repair=*/false, [&] {
    on_build(session, node, [&](Build& build) {
      build.audit = audit;
      response = build_node(build);
      point_to_latest(build);
      warn_of_deferred(build);
    });
  });
  return response;
}

Response run_operation_hook(Session& session, Node& node, const Value& names) {
  on_node(session, node, [&] {
    render_node(session, node, Mode::kAsDeployed, names);
    const Session::TemplateScope as_template(&session);
    if (!session.dialect().trim_query(node.compiled.code).empty()) session.run(node.compiled.code);
    session.commit();
  });
  // No other node runs beside a hook, and its SQL may have made or dropped anything.
  session.runtime().catalog.forget_all();
  return {"OK"};
}

Value preview(Session& session, Node& node, std::int64_t limit) {
  Value table;
  on_node(session, node, [&] {
    if (node.type == ResourceType::kSeed) {
      table = seed_table(session, node, limit);
      return;
    }
    if (!node.compiled.done) refuse_unsupported(node);
    if (is_python(node)) {
      throw runtime_error("`show` does not run Python models.")
          .hint(fmt::format("Build it, and then give --inline \"select * from {{{{ ref('{}') }}}}\".", node.name));
    }
    Build build(session, node);
    const Value header = build.config().sql_header.empty() ? Value() : Value(build.config().sql_header);
    QueryResult result = session.execute(
        build.macro_sql("get_show_sql", {build.query(), header, limit < 0 ? Value() : Value(limit)}), Fetch::kRows);
    table = result_table(std::move(result), session.runtime().events);
    session.rollback();
  });
  return table;
}

}  // namespace flowstone
