#include "materialize/clone.h"

#include "compile/errors.h"
#include "context/defer.h"
#include "jinja/ops.h"
#include "materialize/build.h"
#include "materialize/upkeep.h"

namespace flowstone {
namespace {

constexpr const char* kNoOp = "No-op";

Response leave(const Build& build, std::string reason) {
  build.inform(std::move(reason));
  return {kNoOp};
}

/// As in dbt, the node's hooks do not run for a table.
Response clone_table(Build& build, const Relation& origin) {
  Session& session = build.session;
  const auto create = [&](const Relation& table) {
    session.run(build.macro_sql("create_or_replace_clone", {relation_value(table), relation_value(origin)}));
  };
  session.begin();
  Response response = build.writer().rebuild("clone", [&] {
    session.drop(build.relation.suffixed(kDraftSuffix));
    build.replace("table", create);
    return Response{"OK"};
  });
  session.note(build.relation, "table");
  build.grant_and_comment(relation_value(build.relation.as("table")), /*revokes=*/false);
  session.commit();
  return response;
}

Response clone_with(Build& build, const Macro& materialization) {
  const Session::TemplateScope scope(&build.session);
  for (const std::string_view name : {"sql", "compiled_code"}) build.context.set(name, build.rewritten);
  build.context.call(materialization.callable(), {});
  build.session.commit();
  const Value* main = build.context.results().find("main");
  return main == nullptr ? Response{kNoOp} : to_response((*main)["response"]);
}

Response clone(Build& build) {
  const Runtime& runtime = build.session.runtime();
  const std::optional<Relation> origin = defer_relation(runtime, build.node);
  if (origin) build.rewritten = "select * from " + origin->render();
  for (const bool for_this_engine : {true, false}) {
    if (const Macro* own = runtime.macros.materialization("clone", for_this_engine, true))
      return clone_with(build, *own);
  }
  if (!origin) return leave(build, "No relation found in state manifest for " + build.node.unique_id);
  if (!build.session.type_of(build.relation).empty() && !runtime.invocation.full_refresh) {
    return leave(build, fmt::format("Relation {} already exists", build.relation.render()));
  }
  const std::string type = build.session.type_of(*origin);
  if (type.empty()) {
    throw runtime_error("There is no {} to clone.", origin->render())
        .hint("Build it in that environment, and see that this target can reach its database.");
  }
  if (build.dialect.same_relation(*origin, build.relation)) {
    return leave(build,
                 "Target relation and defer relation are the same, skipping clone for relation: " + origin->render());
  }
  if (type == "table" && build.context.call_macro("can_clone_table", {}).truthy()) {
    return clone_table(build, origin->as(type));
  }
  return build_view(build);
}

}  // namespace

Response clone_node(Session& session, Node& node) {
  Response response;
  bool replaces = false;
  // A new relation comes of one statement, with no work table, so only a replacement needs the claim.
  on_node(session, node, [&] {
    Build build(session, node);
    replaces = session.runtime().invocation.full_refresh && !session.type_of(build.relation).empty();
    if (!replaces) response = clone(build);
  });
  if (replaces)
    with_upkeep(session, node, /*is_repair=*/false,
                [&] { on_build(session, node, [&](Build& build) { response = clone(build); }); });
  return response;
}

}  // namespace flowstone
