#include "materialize/version_pointer.h"

#include <string>

#include "base/error.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

bool wants_pointer(const Runtime& runtime, const Node& node) {
  if (node.type != ResourceType::kModel || node.fields["version"].is_nothing() || !has_version(node, {})) return false;
  const Value& flags = runtime.manifest.root().settings["flags"];
  return ModelConfig(node).points_to_latest.value_or(flags["latest_version_pointer_enabled_by_default"].truthy());
}

void check_name_is_free(const Build& build, const std::string& name) {
  for (const Node& other : build.manifest().nodes) {
    if (!other.is_refable() || other.is_ephemeral() ||
        !build.dialect.same_relation({other.database, other.schema, other.alias},
                                     {build.node.database, build.node.schema, name}))
      continue;
    throw runtime_error(
        "Cannot create latest version pointer: {} is already aliased to '{}'.",
        &other == &build.node ? fmt::format("the latest version of '{}'", other.name) : other.describe(), name)
        .hint("Set `latest_version_pointer: {enabled: false}` or give it an `alias`, or remove the conflicting alias.");
  }
}

/// A view model with the version's grants, and none of its hooks, comments or contract.
Node pointer_node(const Build& build, std::string name) {
  const Session::TemplateScope scope(&build.session);
  Node node = build.node;
  node.unique_id += "__latest_version_pointer";
  node.alias = std::move(name);
  node.config = jinja::to_dict(node.config);
  node.config.as_dict().update(Value::dict({{"materialized", "view"},
                                            {"pre-hook", Value::list()},
                                            {"post-hook", Value::list()},
                                            {"persist_docs", Value::dict()},
                                            {"contract", Value::dict({{"enforced", false}})},
                                            {"sql_header", {}}})
                                   .as_dict());
  const std::string query = "select * from " + build.relation.render();
  node.compiled = {.done = true, .body = query, .code = query};
  return node;
}

}  // namespace

void point_to_latest(Build& build) {
  Session& session = build.session;
  if (!wants_pointer(session.runtime(), build.node)) return;
  const std::string& alias = build.config().pointer_alias;
  const std::string name(
      trim(build.macro_sql("generate_latest_version_pointer_alias",
                           {alias.empty() ? Value() : Value(alias), build.context.lookup(Value::interned("model"))})));
  check_name_is_free(build, name);
  Node node = pointer_node(build, name);
  const Reaching unsharded(session, {session.reach().cluster});
  open_write(session, node);
  Build pointer(session, node);
  if (const Macro* custom = find_custom(session.runtime(), node)) {
    run_custom(pointer, *custom);
  } else {
    build_view(pointer);
  }
}

}  // namespace flowstone
